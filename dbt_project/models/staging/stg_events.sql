select
    business_date as event_date,
    occurred_at,
    user_id,
    event_id,
    event_name,
    source_name,
    source_file,
    source_row
from {{ source('raw', 'events') }}
