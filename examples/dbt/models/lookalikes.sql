-- For each bird of the last season, the three most similar birds of the earlier ones.
-- gower.knn takes the names of tables, so each input gets a name here.
WITH
newcomers AS (SELECT * FROM {{ source("files", "penguins") }} WHERE year = 2009),
known AS (SELECT * FROM {{ ref("birds") }} WHERE year < 2009),
-- With render(), `dbt build --empty` leaves the schema its rows.
weights AS (SELECT * FROM {{ ref("penguin_schema").render() }})

SELECT left_row.id, rank, right_row.id AS lookalike_id, similarity, lower_bound, upper_bound
FROM gower.knn('newcomers', 'known', k := 3, schema := 'weights')
