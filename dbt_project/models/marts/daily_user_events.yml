models:
  - name: daily_user_events
    description: One row per day and user.
    data_tests:
      - one_row_per:
          name: daily_user_events_grain
          arguments: {columns: [event_date, user_id]}
    columns:
      - {name: event_date, description: '{{ doc("event_date") }}'}
      - {name: user_id, description: '{{ doc("user_id") }}'}
      - name: events
        description: The user's events on that day.
