{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='event_date', event_time='event_date') }}

select
    event_date,
    user_id,
    count(*) as events
from {{ ref('fct_events') }}
where {{ in_interval('event_date') }}
group by 1, 2
