models:
  - name: customers
    description: One row per customer, over all published days.
    data_tests:
      - one_row_per:
          name: customers_grain
          arguments: {columns: [customer_id]}
    columns:
      - name: customer_id
        description: The customer's id, as text.
      - name: first_order_date
        description: The day of the first order. NULL if only returns are known.
      - name: last_order_date
        description: The day of the latest order.
      - {name: orders, description: '{{ doc("orders") }}'}
      - name: currency
        description: The one currency that the customer has paid in. NULL if there are several.
      - name: net_sales
        description: Net sales in that currency. NULL if there are several.

unit_tests:
  - name: a_customers_currencies_are_not_added_together
    model: customers
    given:
      - input: ref('fct_sales')
        format: csv
        rows: |
          sales_date,currency,order_id,customer_id,is_return,net_amount
          2026-10-01,GBP,1,c1,true,-5
          2026-10-02,GBP,2,c1,false,20
          2026-10-01,GBP,3,c2,false,30
          2026-10-03,EUR,4,c2,false,40
    expect:
      rows:
        - {customer_id: c1, first_order_date: 2026-10-02, orders: 1, net_sales: 15}
        - {customer_id: c2, first_order_date: 2026-10-01, orders: 2, net_sales: null}
