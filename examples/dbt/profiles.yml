penguins:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: penguins.duckdb
      threads: 2
      plugins:
        - module: duckgower.dbt
