{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='sales_date', event_time='sales_date') }}

select
    sales_date,
    currency,
    product_id,
    max(product_name) as product_name,
    max(category) as category,
    {{ sales_totals() }}
from {{ ref('fct_sales') }}
where {{ in_interval('sales_date') }}
-- A product with no id is known by its name.
group by sales_date, currency, product_id, coalesce(product_id, product_name)
