# From this folder: pip install ../.. dbt-duckdb && dbt build
name: penguins
profile: penguins

flags:
  send_anonymous_usage_stats: false

models:
  penguins:
    +materialized: table
