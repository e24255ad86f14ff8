{# How dbt treats a day model: an incremental delete+insert model with an `event_time`. #}

{# The date column of a day model, and none for any other node. #}
{% macro day_column(node_config) %}
    {% set replaces_days = node_config.get('materialized') == 'incremental'
        and node_config.get('incremental_strategy') in (none, 'default', 'delete+insert') %}
    {{ return(node_config.get('event_time') if replaces_days else none) }}
{% endmacro %}


{#
    dbt's own delete+insert deletes only the keys in the new rows, so a day that a fix has
    emptied would keep its old ones. This replaces the whole interval.
#}
{% macro duckdb__get_incremental_delete_insert_sql(arg_dict) %}
    {% set column = day_column(model.config) %}
    {% if not column %}
        {{ return(dbt.default__get_incremental_delete_insert_sql(arg_dict)) }}
    {% endif %}

    {% set target, batch = arg_dict['target_relation'], arg_dict['temp_relation'] %}
    {% if column_types(adapter.get_columns_in_relation(batch)) == column_types(arg_dict['dest_columns']) %}
        delete from {{ target }} where {{ in_interval(column) }};
        insert into {{ target }} select * from {{ batch }} where {{ in_interval(column) }}
    {% else %}
        {# Daybook sees the new columns in its draft, and builds the other days before it publishes. #}
        create or replace table {{ target }} as select * from {{ batch }}
    {% endif %}
{% endmacro %}


{# A day model that forgets its filter still holds only the interval, on its first build too. #}
{% macro duckdb__create_table_as(temporary, relation, compiled_code, language='sql') %}
    {% set column = day_column(model.config) %}
    {% if column and language == 'sql' %}
        {% set compiled_code %}
            select * from (
                {{ compiled_code }}
            ) as day_model
            where {{ in_interval(column) }}
        {% endset %}
    {% endif %}
    {{ dbt.duckdb__create_table_as(temporary, relation, compiled_code, language, *varargs, **kwargs) }}
{% endmacro %}


{# A generic test on a day model reads only the interval, unless it is tagged `all_days`. #}
{% macro get_where_subquery(relation) %}
    {% set rows = dbt.get_where_subquery(relation) %}
    {% set tested = graph.nodes.get(model.get('attached_node')) if execute else none %}
    {% if not tested or not day_column(tested.config) or 'all_days' in model.tags %}
        {{ return(rows) }}
    {% endif %}
    {{ return('(select * from ' ~ rows ~ ' where ' ~ in_interval(day_column(tested.config)) ~ ')') }}
{% endmacro %}


{% macro column_types(columns) %}
    {{ return([columns | map(attribute='name') | list, columns | map(attribute='dtype') | list]) }}
{% endmacro %}
