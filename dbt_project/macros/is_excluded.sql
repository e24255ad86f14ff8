{# True for a lower-case status that the var `excluded_statuses` lists. #}
{% macro is_excluded(status) -%}
    {%- set statuses = var('excluded_statuses') -%}
    {%- set statuses = [statuses] if statuses is string else statuses -%}
    {%- if statuses -%}
        ({{ status }} in ('{{ statuses | map("lower") | map("replace", "'", "''") | join("', '") }}'))
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}
