{# How dbt treats a day model: an incremental delete+insert model with an `event_time`. #}

{# The date column of a day model, and none for any other node. #}
{% macro day_column(node_config) %}
    {% set replaces_days = node_config.get('materialized') == 'incremental'
        and node_config.get('incremental_strategy') in (none, 'default', 'delete+insert') %}
    {{ return(node_config.get('event_time') if replaces_days else none) }}
{% endmacro %}


{# A period model names its date column, `week` or `month`, in `meta.period`. #}
{% macro period_column(node_config) %}
    {% set period = node_config.get('meta', {}).get('period') %}
    {% set is_kept = node_config.get('materialized') == 'incremental' and not day_column(node_config) %}
    {{ return(period if is_kept and period in ('week', 'month') else none) }}
{% endmacro %}


{#
    Stock delete+insert removes just the dates that it is about to insert, and so never clears a
    day that has lost all its rows. This clears the interval, and for a period model its periods.
#}
{% macro duckdb__get_incremental_delete_insert_sql(arg_dict) %}
    {% set column = day_column(model.config) or period_column(model.config) %}
    {% if not column %}
        {{ return(dbt.default__get_incremental_delete_insert_sql(arg_dict)) }}
    {% endif %}

    {% set target, batch = arg_dict['target_relation'], arg_dict['temp_relation'] %}
    {% set old, new = arg_dict['dest_columns'], adapter.get_columns_in_relation(batch) %}
    {% set is_replaced = in_interval(column) %}
    {% if column_types(old) == column_types(new) %}
        delete from {{ target }} where {{ is_replaced }};
        insert into {{ target }} select * from {{ batch }} where {{ is_replaced }}
    {% else %}
        create or replace table {{ target }} as
        {% set other_days = target ~ ' where not ' ~ is_replaced %}
        {% if fits_new_types(other_days, old, new) %}
            select {% for each in new %}cast({{ each.quoted }} as {{ each.dtype }}) as {{ each.quoted }}
            {{- ', ' if not loop.last }}{% endfor %}
            from {{ other_days }}
            union all
        {% endif %}
        {#- If the other days are left out, Daybook sees it, and builds them before it publishes. #}
        select * from {{ batch }}
    {% endif %}
{% endmacro %}


{# Multiplying by 0.8 gives a DECIMAL another digit. That alone is no reason to rebuild other days. #}
{% macro fits_new_types(rows, old, new) %}
    {% if column_types(old)[0] != column_types(new)[0] %}
        {{ return(false) }}
    {% endif %}
    {% set query %}
        select 1 from {{ rows }} and (false
        {% for before, after in zip(old, new) if before.dtype != after.dtype %}
            or try_cast(try_cast({{ after.quoted }} as {{ after.dtype }}) as {{ before.dtype }})
                is distinct from {{ after.quoted }}
        {% endfor %}) limit 1
    {% endset %}
    {{ return(run_query(query).rows | length == 0) }}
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
            {#- With its days stored together, a later run skips the blocks of the other days. #}
            {% if is_over_a_month() %}order by {{ column }}{% endif %}
        {% endset %}
    {% endif %}
    {% set is_plain = language == 'sql' and not (config.get('contract').enforced or config.get('sql_header')) %}
    {#- A view cannot pivot, and would read the model's own table only after the delete. #}
    {% set needs_table = 'pivot' in compiled_code | lower or this | string in compiled_code %}
    {% if column and temporary and is_plain and not needs_table %}
        {#- The batch is only inserted, so a copy of its rows would be wasted. #}
        create temporary view {{ relation.include(database=false, schema=false) }} as {{ compiled_code }}
    {% else %}
        {{ dbt.duckdb__create_table_as(temporary, relation, compiled_code, language, *varargs, **kwargs) }}
    {% endif %}
{% endmacro %}


{% macro is_over_a_month() %}
    {% set start, end = var('data_interval_start', none), var('data_interval_end', none) %}
    {% set day = modules.datetime.date.fromisoformat %}
    {{ return(not start or (day(end | string) - day(start | string)).days > 31) }}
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
