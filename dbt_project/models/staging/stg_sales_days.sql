select distinct
    business_date as sales_date,
    upper(currency) as currency,
    is_complete
from {{ source('landing', 'days') }}
where dataset = 'sales'
