{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='week', meta={'period': 'week'}) }}

{{ sales_by_period('week', "interval '7' day") }}
