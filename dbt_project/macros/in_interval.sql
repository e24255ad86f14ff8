{#
    The filter of a day model: true for the business days that this run builds. In a period
    model it is true for their whole weeks or months, and for all days while there is no table yet.
#}
{% macro in_interval(column) -%}
    {#- The vars are read at run time only, so one parse serves every interval. -#}
    {%- set start = var('data_interval_start', none) if execute else none -%}
    {%- set end = var('data_interval_end', none) if execute else none -%}
    {%- set period = period_column(model.config) if execute else none -%}
    {%- if (start is none and end is none) or (period and not is_incremental()) -%}
        true
    {%- else -%}
        {%- set start = business_date(start, 'data_interval_start') -%}
        {%- set end = business_date(end, 'data_interval_end') -%}
        {%- if end <= start -%}
            {{ exceptions.raise_compiler_error(
                'data_interval_end is excluded, so it must be later than data_interval_start.') }}
        {%- endif -%}
        ({{ column }} >= {{ period_floor(start, period) }}
            and {{ column }} < {{ period_ceiling(end, period) }}
        {#- Gaps let one dbt call rebuild days that lie apart, and leave those between alone. -#}
        {%- for gap_start, gap_end in var('data_interval_gaps', []) %}
            and not (
                {{ column }} >= {{ period_ceiling(business_date(gap_start, 'data_interval_gaps'), period) }}
                and {{ column }} < {{ period_floor(business_date(gap_end, 'data_interval_gaps'), period) }}
            )
        {%- endfor -%}
        )
    {%- endif -%}
{%- endmacro %}


{% macro period_floor(day, period) -%}
    {%- if not period -%}
        date '{{ day }}'
    {%- else -%}
        cast(date_trunc('{{ period }}', date '{{ day }}') as date)
    {%- endif -%}
{%- endmacro %}


{% macro period_ceiling(day, period) -%}
    {%- if not period -%}
        date '{{ day }}'
    {%- else -%}
        {%- set length = {'week': "'7' day", 'month': "'1' month"}[period] -%}
        cast(date_trunc('{{ period }}', date '{{ day }}' - interval '1' day) + interval {{ length }} as date)
    {%- endif -%}
{%- endmacro %}


{# A var's value as YYYY-MM-DD. Nothing else may reach the SQL. #}
{% macro business_date(value, name) %}
    {% if not modules.re.fullmatch('[0-9]{4}-[0-9]{2}-[0-9]{2}', value | string) %}
        {{ exceptions.raise_compiler_error(
            'The var ' ~ name ~ ' must be a business date such as 2026-10-01, not "' ~ value ~ '".') }}
    {% endif %}
    {{ return(value | string) }}
{% endmacro %}
