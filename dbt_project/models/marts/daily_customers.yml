models:
  - name: daily_customers
    description: One row per day of daily_sales.
    data_tests:
      - one_row_per:
          name: daily_customers_grain
          arguments: {columns: [sales_date]}
    columns:
      - {name: sales_date, description: '{{ doc("sales_date") }}'}
      - {name: customers, description: '{{ doc("customers") }}'}
      - name: new_customers
        description: Customers whose first order was on this day.
      - name: returning_customers
        description: The day's other customers, those who only returned goods included.
