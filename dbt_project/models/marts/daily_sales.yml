models:
  - name: daily_sales
    description: >
      One row per day and currency. Quiet days are there, with zeros. Days that no sales source has
      answered for are absent.
    data_tests:
      - one_row_per:
          name: daily_sales_grain
          arguments: {columns: [sales_date, currency]}
      - reconciles_with_sales:
          name: daily_sales_reconciles
      - every_row:
          name: daily_sales_money_adds_up
          arguments:
            holds:
              - net_sales = gross_sales - discounts - returns
              - (average_order_value is null) = (orders = 0)
    columns:
      - {name: sales_date, description: '{{ doc("sales_date") }}'}
      - {name: currency, description: '{{ doc("currency") }}'}
      - {name: orders, description: '{{ doc("orders") }}'}
      - {name: customers, description: '{{ doc("customers") }}'}
      - {name: lines, description: '{{ doc("lines") }}'}
      - {name: units, description: '{{ doc("units") }}'}
      - {name: gross_sales, description: '{{ doc("gross_sales") }}'}
      - {name: discounts, description: '{{ doc("discounts") }}'}
      - {name: returns, description: '{{ doc("returns") }}'}
      - {name: net_sales, description: '{{ doc("net_sales") }}'}
      - {name: tax, description: '{{ doc("tax") }}'}
      - {name: shipping, description: '{{ doc("shipping") }}'}
      - {name: average_order_value, description: '{{ doc("average_order_value") }}'}
      - name: is_complete
        description: False while a source or a store is awaited or has failed.
