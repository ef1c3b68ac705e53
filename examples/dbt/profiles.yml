churn_example:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: shop.duckdb
