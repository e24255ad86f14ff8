with sales_days as (
    select distinct sales_date from {{ ref('daily_sales') }}
),

visits as (
    select * from {{ ref('daily_customer_sales') }}
),

customers as (
    select * from {{ ref('customers') }}
),

counted as (
    select
        sales_date,
        {{ count_customers() }} as customers,
        {{ count_customers() }} filter (where sales_date = first_order_date) as new_customers
    from sales_days
    left join visits using (sales_date)
    left join customers using (customer_id)
    group by 1
)

select
    *,
    customers - new_customers as returning_customers
from counted
