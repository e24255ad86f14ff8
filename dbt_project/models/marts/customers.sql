with visits as (
    select * from {{ ref('daily_customer_sales') }}
    where customer_id is not null
),

histories as (
    select
        customer_id,
        min(sales_date) filter (where orders > 0) as first_order_date,
        max(sales_date) filter (where orders > 0) as last_order_date,
        cast(sum(orders) as bigint) as orders,
        max(currency) as currency,
        sum(net_sales) as net_sales,
        min(coalesce(currency, '')) = max(coalesce(currency, '')) as has_one_currency
    from visits
    group by 1
)

select
    customer_id,
    first_order_date,
    last_order_date,
    orders,
    if(has_one_currency, currency, null) as currency,
    if(has_one_currency, net_sales, null) as net_sales
from histories
