{# The model's lines and net sales add up to those of fct_sales, for each period and currency. #}
{% test reconciles_with_sales(model, column='sales_date', period='day') %}

with both_sides as (
    select {{ column }} as first_date, currency, lines, net_sales
    from {{ model }}
    {% if period == 'day' %}where {{ in_interval(column) }}{% endif %}
    union all
    select cast(date_trunc('{{ period }}', sales_date) as date), currency, -1, -net_amount
    from {{ ref('fct_sales') }}
    {% if period == 'day' %}where {{ in_interval('sales_date') }}{% endif %}
)

select first_date, currency, sum(lines) as extra_lines, sum(net_sales) as extra_net_sales
from both_sides
group by 1, 2
having sum(lines) <> 0 or sum(net_sales) <> 0

{% endtest %}
