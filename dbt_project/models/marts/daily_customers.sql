with sales_days as (
    select
        sales_date,
        count(*) as currencies,
        max(customers) as customers
    from {{ ref('daily_sales') }}
    group by 1
),

-- One customer may buy in two currencies, so such days are counted again.
recounted as (
    select
        sales_date,
        {{ count_customers() }} as customers
    from {{ ref('daily_customer_sales') }}
    inner join sales_days using (sales_date)
    where currencies > 1
    group by 1
),

first_orders as (
    select
        first_order_date as sales_date,
        {{ count_customers() }} as new_customers
    from {{ ref('customers') }}
    group by 1
),

counted as (
    select
        sales_date,
        coalesce(recounted.customers, sales_days.customers) as customers,
        coalesce(new_customers, 0) as new_customers
    from sales_days
    left join recounted using (sales_date)
    left join first_orders using (sales_date)
)

select
    *,
    customers - new_customers as returning_customers
from counted
