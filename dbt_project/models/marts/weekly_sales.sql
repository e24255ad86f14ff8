{{ sales_by_period('week', "interval '7' day") }}
