-- Shop exports often give an order's currency, status and address on its first line only.
-- Finding first lines takes a sort, which only the days with such gaps need.
with days_with_gaps as (
    select
        business_date,
        source_name
    from {{ source('raw', 'sales') }}
    group by 1, 2
    having
        count(currency) not in (0, count(*))
        or count(status) not in (0, count(*))
        or count(region) not in (0, count(*))
),

numbered_lines as (
    select
        business_date,
        source_name,
        store,
        order_id,
        currency,
        status,
        region,
        row_number() over (
            partition by business_date, source_name, store, order_id
            order by source_file, source_row
        ) as place
    from {{ source('raw', 'sales') }}
    inner join days_with_gaps using (business_date, source_name)
),

with_order_fields as (
    select
        raw_lines.*,
        first_lines.currency as order_currency,
        first_lines.status as order_status,
        first_lines.region as order_region
    from {{ source('raw', 'sales') }} as raw_lines
    left join numbered_lines as first_lines
        on
            first_lines.place = 1
            and raw_lines.business_date = first_lines.business_date
            and raw_lines.source_name = first_lines.source_name
            and raw_lines.store is not distinct from first_lines.store
            and raw_lines.order_id = first_lines.order_id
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
        coalesce(region, order_region) as region,
        upper(coalesce(currency, order_currency)) as currency,
        lower(coalesce(status, order_status)) as status,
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
