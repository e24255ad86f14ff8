{# What day_models.sql does on DuckDB, for Trino. #}

{% macro trino__get_incremental_delete_insert_sql(arg_dict) %}
    {% set period = period_column(model.config) %}
    {% set column = period or day_column(model.config) %}
    {% if not column %}
        {{ return(dbt.default__get_incremental_delete_insert_sql(arg_dict)) }}
    {% endif %}

    {% set target, batch = arg_dict['target_relation'], 'select * from ' ~ arg_dict['temp_relation'] %}
    {% set new = adapter.get_columns_in_relation(arg_dict['temp_relation']) %}
    {% if stored_columns(arg_dict['dest_columns']) != stored_columns(new) %}
        {#- The other days are left out. Daybook sees it, and builds them before it publishes. #}
        {{ return(trino__create_table_as(false, target, batch)) }}
    {% endif %}
    delete from {{ target }} where {{ in_interval(column) }};
    {% set pieces = [batch ~ ' where ' ~ in_interval(column)] if period else in_pieces(batch, column) %}
    {% for rows in pieces %}
        insert into {{ target }} {{ rows }};
    {% endfor %}
{% endmacro %}


{# Replacing a table keeps its snapshots, which the published views read. Dropping it would not. #}
{% macro trino__create_table_as(temporary, relation, sql, on_exists=none) %}
    {% set column = day_column(model.config) %}
    {% set pieces = in_pieces(sql, column) if column else [sql] %}
    {{ dbt.trino__create_table_as(temporary, relation, pieces[0], 'replace') }}
    {% for rows in pieces[1:] %}
        insert into {{ relation }} {{ rows }};
    {% endfor %}
{% endmacro %}


{# A dbt snapshot knows no full refresh, and must not go on from rows that were never published. #}
{% macro trino__get_or_create_relation(database, schema, identifier, type) %}
    {% set exists, relation = dbt.default__get_or_create_relation(database, schema, identifier, type) %}
    {{ return([exists and not model.config.get('starts_anew'), relation]) }}
{% endmacro %}


{# A query's rows in the interval. Trino refuses to write to more than 100 partitions at once. #}
{% macro in_pieces(query, column) %}
    {% set day, length = modules.datetime.date.fromisoformat, modules.datetime.timedelta(days=90) %}
    {% set start, end = day(var('data_interval_start')), day(var('data_interval_end')) %}
    {% set pieces = [] %}
    {% for number in range(-((start - end) // length)) %}
        {% set piece %}
            select * from (
                {{ query }}
            ) as day_model
            where {{ in_interval(column) }}
                and {{ column }} >= date '{{ start + number * length }}'
                and {{ column }} < date '{{ start + (number + 1) * length }}'
        {% endset %}
        {% do pieces.append(piece) %}
    {% endfor %}
    {{ return(pieces) }}
{% endmacro %}


{# Iceberg has one kind of text, one precision of time, and no small integers. #}
{% macro stored_columns(columns) %}
    {% set stored = [] %}
    {% for column in columns %}
        {% set type = modules.re.sub('(var)?char(acter varying)?(\\(\\d+\\))?', 'varchar', column.data_type) %}
        {% set type = modules.re.sub('(time|timestamp)\\(\\d+\\)', '\\1', type) %}
        {% do stored.append([column.name, modules.re.sub('tinyint|smallint', 'integer', type)]) %}
    {% endfor %}
    {{ return(stored) }}
{% endmacro %}
