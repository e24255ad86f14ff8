with sales_lines as (
    select * from {{ ref('fct_sales') }}
    where customer_id is not null
),

histories as (
    select
        customer_id,
        min(sales_date) filter (where not is_return) as first_order_date,
        max(sales_date) filter (where not is_return) as last_order_date,
        {{ count_orders() }} as orders,
        max(currency) as currency,
        sum(net_amount) as net_sales,
        min(coalesce(currency, '')) = max(coalesce(currency, '')) as has_one_currency
    from sales_lines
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
