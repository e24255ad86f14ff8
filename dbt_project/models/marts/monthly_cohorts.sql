with purchases as (
    select * from {{ ref('daily_customer_sales') }}
    where orders > 0
),

customers as (
    select * from {{ ref('customers') }}
),

counted as (
    select
        cast(date_trunc('month', first_order_date) as date) as first_month,
        cast(date_trunc('month', sales_date) as date) as month,
        {{ count_customers() }} as customers
    from purchases
    inner join customers using (customer_id)
    group by 1, 2
),

sized as (
    select
        *,
        first_value(customers) over (partition by first_month order by month) as cohort_size
    from counted
)

select
    first_month,
    month,
    date_diff('month', first_month, month) as months_since_first,
    customers,
    cohort_size,
    {{ divide('customers', 'cohort_size') }} as retention
from sized
