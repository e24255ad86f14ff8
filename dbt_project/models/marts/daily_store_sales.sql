{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='sales_date', event_time='sales_date') }}

select
    sales_date,
    currency,
    store,
    region,
    {{ sales_summary() }}
from {{ ref('fct_sales') }}
where {{ in_interval('sales_date') }}
group by 1, 2, 3, 4
