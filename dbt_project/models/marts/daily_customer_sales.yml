models:
  - name: daily_customer_sales
    description: >
      One row per day, currency and customer. Anonymous sales share a row with no customer id, so
      that the table adds up.
    data_tests:
      - one_row_per:
          name: daily_customer_sales_grain
          arguments: {columns: [sales_date, currency, customer_id]}
      - reconciles_with_sales:
          name: daily_customer_sales_reconciles
    columns:
      - {name: sales_date, description: '{{ doc("sales_date") }}'}
      - {name: currency, description: '{{ doc("currency") }}'}
      - {name: customer_id, description: '{{ doc("customer_id") }}'}
      - {name: orders, description: '{{ doc("orders") }}'}
      - {name: lines, description: '{{ doc("lines") }}'}
      - {name: units, description: '{{ doc("units") }}'}
      - {name: gross_sales, description: '{{ doc("gross_sales") }}'}
      - {name: discounts, description: '{{ doc("discounts") }}'}
      - {name: returns, description: '{{ doc("returns") }}'}
      - {name: net_sales, description: '{{ doc("net_sales") }}'}
      - {name: tax, description: '{{ doc("tax") }}'}
      - {name: shipping, description: '{{ doc("shipping") }}'}
