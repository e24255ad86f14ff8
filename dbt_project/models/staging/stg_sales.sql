with raw_lines as (
    select * from {{ source('raw', 'sales') }}
),

-- Shop exports often give an order's currency, status and address on its first line only.
with_order_fields as (
    select
        *,
        first_value(currency) over order_lines as order_currency,
        first_value(status) over order_lines as order_status,
        first_value(region) over order_lines as order_region
    from raw_lines
    window order_lines as (
        partition by business_date, source_name, store, order_id
        order by source_file, source_row
    )
),

with_defaults as (
    select
        business_date as sales_date,
        sold_at,
        order_id,
        customer_id,
        product_id,
        product_name,
        category,
        store,
        coalesce(region, if(order_id is not null, order_region, null)) as region,
        upper(coalesce(currency, if(order_id is not null, order_currency, null))) as currency,
        lower(coalesce(status, if(order_id is not null, order_status, null))) as status,
        coalesce(quantity, 1) as quantity,
        unit_price,
        coalesce(
            amount,
            -- Two decimal(18, 6) overflow when they are multiplied, so one is widened first.
            cast(cast(coalesce(quantity, 1) as decimal(20, 6)) * unit_price as decimal(18, 6))
        ) as amount,
        coalesce(discount, 0) as discount,
        coalesce(tax, 0) as tax,
        coalesce(shipping, 0) as shipping,
        source_name,
        source_file,
        source_row
    from with_order_fields
)

select * from with_defaults
where status is null or not {{ is_excluded('status') }}
