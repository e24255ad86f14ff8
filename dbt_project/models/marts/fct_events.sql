{{ config(materialized='incremental', incremental_strategy='delete+insert',
          unique_key='event_date', event_time='event_date') }}

select * from {{ ref('stg_events') }}
where {{ in_interval('event_date') }}
