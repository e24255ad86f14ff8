models:
  - name: fct_events
    description: One row per event.
    data_tests:
      - one_row_per:
          name: fct_events_grain
          arguments: {columns: [event_date, source_name, source_file, source_row]}
    columns:
      - {name: event_date, description: '{{ doc("event_date") }}'}
      - {name: occurred_at, description: '{{ doc("occurred_at") }}'}
      - {name: user_id, description: '{{ doc("user_id") }}'}
      - {name: event_id, description: '{{ doc("event_id") }}'}
      - {name: event_name, description: '{{ doc("event_name") }}'}
      - {name: source_name, description: '{{ doc("source_name") }}'}
      - {name: source_file, description: '{{ doc("source_file") }}'}
      - {name: source_row, description: '{{ doc("source_row") }}'}
