-- The jobs that are built on the joins. Each takes the names of tables, and returns a table.
-- Python says which row holds an answer, and SQL fetches it, so every value keeps its type.

CREATE MACRO $gower.predict(
    left_table, right_table, target, method := 'knn', k := 5, schema := NULL, measure := NULL,
    min_overlap := 0.5, "exclude" := []
) AS TABLE
SELECT
    _gower_left_row AS left_row,
    -- The marker comes last, and stands in for an unknown target until Python names the fault.
    struct_extract_at(struct_pack(*COLUMNS(
        lambda _gower_column:
            lower(trim(_gower_column)) IN (lower(trim(target::VARCHAR)), '_gower_marker')
    )), 1) AS vote,
    _gower_result['support'] AS support,
    _gower_result['mean'] AS mean
FROM (
    SELECT left_row AS _gower_left_row, _gower_result, right_row.*, NULL AS _gower_marker
    FROM $gower._paired('predict', 'votes', left_table, right_table, schema, {
        'target': target, 'method': method, 'k': k, 'min_overlap': min_overlap,
        'exclude': "exclude",
        'measure': coalesce(measure, if(method ILIKE '%deodata%', 'lower_bound', 'similarity'))
    })
);
COMMENT ON MACRO TABLE $gower.predict IS
    'Predicts a column of the right table for each left row, by knn or by Alb''s deodata.';

CREATE MACRO $gower.cluster(
    source, clusters, seed := 0, schema := NULL, measure := 'similarity', min_overlap := 0.5,
    "exclude" := []
) AS TABLE
SELECT
    left_row AS member,
    _gower_result['cluster'] AS cluster,
    right_row AS medoid,
    _gower_result['similarity'] AS similarity
FROM $gower._paired('cluster', 'members', source, NULL, schema, {
    'clusters': clusters, 'seed': seed, 'measure': measure, 'min_overlap': min_overlap,
    'exclude': "exclude"
});
COMMENT ON MACRO TABLE $gower.cluster IS
    'Clusters the rows of a table by k-medoids, at any size.';

CREATE MACRO $gower.impute(
    left_table, right_table := NULL, k := 5, match_on := [], schema := NULL,
    measure := 'similarity', min_overlap := 0.5, "exclude" := []
) AS TABLE
WITH
_gower_left AS MATERIALIZED (FROM $gower._numbered(left_table)),
_gower_other AS MATERIALIZED (FROM $gower._numbered(coalesce(right_table, left_table))),
_gower_right AS NOT MATERIALIZED (
    FROM query_table(CASE WHEN right_table IS NULL THEN '_gower_left' ELSE '_gower_other' END)
),
_gower_donors AS (
    SELECT _gower_fill, _gower_row.*
    FROM (
        SELECT unnest(_gower_step['fills']) AS _gower_fill
        FROM $gower._steps('impute', right_table IS NULL, schema, {
            'k': k, 'match_on': match_on, 'measure': measure, 'min_overlap': min_overlap,
            'exclude': "exclude"
        })
    )
    JOIN _gower_right ON _gower_position = _gower_fill['right_position']
),
-- Fills of different columns share a map, so they travel as text.
_gower_texts AS (
    SELECT _gower_fill, list_value(*COLUMNS(* EXCLUDE (_gower_fill))) AS _gower_values
    FROM (SELECT _gower_fill, COLUMNS(* EXCLUDE (_gower_fill))::VARCHAR FROM _gower_donors)
),
_gower_filled AS (
    SELECT
        _gower_fill['left_position'] AS _gower_position,
        map(
            list(_gower_fill['left_column']), list(_gower_values[_gower_fill['right_column']])
        ) AS _gower_fills
    FROM _gower_texts
    GROUP BY 1
)
SELECT coalesce(
    cast_to_type(
        _gower_fills[alias(COLUMNS(* EXCLUDE (_gower_position, _gower_fills)))],
        COLUMNS(* EXCLUDE (_gower_position, _gower_fills))
    ),
    COLUMNS(* EXCLUDE (_gower_position, _gower_fills))
)
FROM (
    -- A column of bare NULLs has no type that could hold a fill, so it becomes text.
    SELECT _gower_position, _gower_fills, unnest(replace_type(_gower_row, NULL, ''::VARCHAR))
    FROM _gower_left LEFT JOIN _gower_filled USING (_gower_position)
)
ORDER BY _gower_position;
COMMENT ON MACRO TABLE $gower.impute IS
    'The left table with each gap filled from the k nearest rows that have that column.';
