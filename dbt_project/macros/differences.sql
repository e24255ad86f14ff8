{# The dates and currencies in which a model's lines or net sales are not those of its parts. #}
{% macro differences(model, column, is_checked, parts) %}
with both_sides as (
    select {{ column }} as first_date, currency, lines, net_sales
    from {{ model }}
    where {{ is_checked }}
    union all
    select sales_date, currency, -lines, -net_sales
    from ({{ parts }}) as parts
)

select first_date, currency, sum(lines) as extra_lines, sum(net_sales) as extra_net_sales
from both_sides
group by 1, 2
having sum(lines) <> 0 or sum(net_sales) <> 0
{% endmacro %}
