{{ sales_by_period('month', "interval '1' month") }}
