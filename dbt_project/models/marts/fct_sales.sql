{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='sales_date', event_time='sales_date') }}

with sales_lines as (
    select * from {{ ref('stg_sales') }}
    where {{ in_interval('sales_date') }}
),

-- Sources disagree on which column carries a return's sign, so sizes and signs are taken apart.
classified as (
    select
        *,
        amount < 0 or quantity < 0 or coalesce(unit_price, 0) < 0 as is_return,
        abs(amount) {% if var('prices_include_tax') %}- abs(tax) {% endif %}as line_value
    from sales_lines
),

-- The casts keep money exact after an edit that divides, which would make floats of it.
priced as (
    select
        *,
        cast(if(is_return, 0, line_value) as decimal(18, 6)) as gross_amount,
        cast(if(is_return, 0, abs(discount)) as decimal(18, 6)) as discount_amount,
        -- What is paid back is what was paid: the value less its discount.
        cast(
            if(is_return, greatest(line_value - abs(discount), 0), 0) as decimal(18, 6)
        ) as return_amount,
        if(is_return, -abs(tax), tax) as tax_amount,
        if(is_return, -abs(shipping), shipping) as shipping_amount
    from classified
)

select
    sales_date,
    sold_at,
    order_id,
    customer_id,
    product_id,
    product_name,
    category,
    store,
    region,
    currency,
    status,
    is_return,
    quantity,
    unit_price,
    gross_amount,
    discount_amount,
    return_amount,
    gross_amount - discount_amount - return_amount as net_amount,
    tax_amount,
    shipping_amount,
    source_name,
    source_file,
    source_row
from priced
