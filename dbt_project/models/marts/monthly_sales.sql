{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='month', meta={'period': 'month'}) }}

{{ sales_by_period('month', "interval '1' month") }}
