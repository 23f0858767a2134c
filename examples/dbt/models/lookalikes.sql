-- Each bird's three nearest. A table is passed by name, so ref() goes inside quotes.
SELECT left_row.id, rank, right_row.id AS lookalike_id, similarity, lower_bound, upper_bound
FROM gower.knn('{{ ref("birds") }}', k := 3, schema := '{{ ref("penguin_schema") }}')
