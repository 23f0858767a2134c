-- The joins of a compiled schema. They take the names of tables, and return left_row, right_row,
-- rank (knn only), the four measures and compared. The compiler fills in the names and formulas.

-- A table's rows, numbered and read: each has what its attributes compare, and the weight it knows.
CREATE OR REPLACE MACRO $placed(_gower_name) AS TABLE
SELECT *, $known AS known_weight
FROM (
    SELECT
        row_number() OVER () AS position,
        _gower_source AS whole_row,
        $places
    FROM query(
$table_query
    ) AS _gower_source
) AS _gower_l;

-- The table's name, or an error for the first bad argument. A name is needed to plan the query,
-- so the error comes before any row is read.
CREATE OR REPLACE MACRO $checked(left_table, measure, k, min_overlap, threshold) AS CASE
    WHEN (measure::VARCHAR IN ('similarity', 'lower_bound', 'upper_bound', 'corrected')) IS NOT TRUE
        THEN error(concat('measure is ', coalesce(measure::VARCHAR, 'NULL'),
            '; use one of similarity, lower_bound, upper_bound, corrected'))
    WHEN (TRY_CAST(k AS DOUBLE) >= 1 AND TRY_CAST(k AS DOUBLE) % 1 = 0) IS NOT TRUE
        THEN error(concat('k is ', coalesce(k::VARCHAR, 'NULL'),
            '; use a whole number of at least 1'))
    WHEN (TRY_CAST(min_overlap AS DOUBLE) BETWEEN 0 AND 1) IS NOT TRUE
        THEN error(concat('min_overlap is ', coalesce(min_overlap::VARCHAR, 'NULL'),
            '; use a share from 0 to 1, such as 0.5'))
    WHEN (TRY_CAST(threshold AS DOUBLE) BETWEEN 0 AND 1) IS NOT TRUE
        THEN error(concat('threshold is ', coalesce(threshold::VARCHAR, 'NULL'),
            '; use a number from 0 to 1, such as threshold := 0.9'))
    ELSE left_table
END;

-- The pairs of two placed tables that reach the left row's least_score, and that know enough in
-- common: `_gower_share` of the weight that the left row knows, or the fuller of the two.
CREATE OR REPLACE MACRO $scored(
    _gower_lefts, _gower_rights, _gower_measure, _gower_share, _gower_of_fuller
) AS TABLE
WITH
    _gower_rows AS NOT MATERIALIZED (
        SELECT
            COLUMNS(_gower_l.*) AS "left_\0",
            COLUMNS(_gower_r.*) AS "right_\0",
            $similarities AS similarities
        FROM query_table(_gower_lefts) AS _gower_l, query_table(_gower_rights) AS _gower_r
    ),
    _gower_measures AS NOT MATERIALIZED (
        SELECT
            left_position, right_position, left_least_score,
            left_whole_row AS left_row,
            right_whole_row AS right_row,
            $measures,
            ($compared)::INTEGER AS compared,
            $known_in_both >= _gower_share * $overlap_tolerance
                * greatest(left_known_weight, if(_gower_of_fuller, right_known_weight, 0))
                AS has_overlap
        FROM _gower_rows
    )
FROM (
    SELECT
        *,
        CASE _gower_measure
            WHEN 'similarity' THEN similarity
            WHEN 'lower_bound' THEN lower_bound
            WHEN 'upper_bound' THEN upper_bound
            WHEN 'corrected' THEN corrected
        END AS score
    FROM _gower_measures
)
-- One CASE, so that only the score is computed for every pair. Arithmetic here would keep DuckDB
-- from filtering before it computes the other measures.
WHERE CASE WHEN score >= left_least_score THEN has_overlap END;

CREATE OR REPLACE MACRO $knn(
    left_table, right_table := NULL, k := 5, measure := 'similarity', min_overlap := 0.5
) AS TABLE
WITH
    _gower_left AS MATERIALIZED (FROM $placed($checked(left_table, measure, k, min_overlap, 0))),
    _gower_other AS MATERIALIZED (FROM $placed(coalesce(right_table, left_table))),
    _gower_right AS NOT MATERIALIZED (
        FROM query_table(if(right_table IS NULL, '_gower_left', '_gower_other'))
    ),
    -- max(x, n) sets aside room for n values a group, and takes fewer than a million.
    _gower_sizes AS MATERIALIZED (
        SELECT
            CASE
                WHEN least(k::DOUBLE, count(*)) < 1e6 THEN least(k::DOUBLE, count(*) + 1, 999999)
                ELSE error(concat('k is ', k, '; use at most 999999 on a table of this size'))
            END::BIGINT AS kept,
            ceil(sqrt((count(*) + 1) / 8e0 / k::DOUBLE))::BIGINT AS stride
        FROM _gower_right
    ),
    _gower_open AS MATERIALIZED (
        SELECT 0e0 AS least_score, * REPLACE (NULL AS whole_row) FROM _gower_left
    ),
    -- The k-th best score in a sample is a floor for the k-th best of all. This size of sample
    -- balances its own cost against that of ranking the pairs that reach the floor.
    _gower_sample AS MATERIALIZED (
        SELECT * REPLACE (NULL AS whole_row)
        FROM _gower_right
        WHERE position % (SELECT stride FROM _gower_sizes) = 0
    ),
    _gower_floors AS (
        SELECT
            left_position AS position,
            max(score, (SELECT kept FROM _gower_sizes))[(SELECT kept FROM _gower_sizes)]
                AS sampled_score
        FROM $scored('_gower_open', '_gower_sample', measure, min_overlap::DOUBLE, false)
        WHERE right_table IS NOT NULL OR left_position <> right_position
        GROUP BY left_position
    ),
    _gower_narrowed AS MATERIALIZED (
        SELECT _gower_open.* REPLACE (coalesce(sampled_score, 0) AS least_score)
        FROM _gower_open LEFT JOIN _gower_floors USING (position)
    ),
    _gower_best AS (
        SELECT
            left_position,
            max(
                struct_pack(
                    score, lower_bound, earliness := -right_position,
                    similarity, upper_bound, corrected, compared
                ),
                (SELECT kept FROM _gower_sizes)
            ) AS best
        FROM $scored('_gower_narrowed', '_gower_right', measure, min_overlap::DOUBLE, false)
        WHERE right_table IS NOT NULL OR left_position <> right_position
        GROUP BY left_position
    ),
    _gower_ranked AS (
        SELECT left_position, generate_subscripts(best, 1) AS rank, unnest(best, recursive := true)
        FROM _gower_best
    )
SELECT
    _gower_l.whole_row AS left_row,
    _gower_r.whole_row AS right_row,
    rank, similarity, lower_bound, upper_bound, corrected, compared
FROM _gower_ranked
JOIN _gower_left AS _gower_l ON _gower_l.position = left_position
JOIN _gower_right AS _gower_r ON _gower_r.position = -earliness
ORDER BY left_position ASC, rank ASC;

CREATE OR REPLACE MACRO $pairs(
    left_table, right_table := NULL, threshold := NULL, measure := 'similarity', min_overlap := NULL
) AS TABLE
WITH
    _gower_left AS MATERIALIZED (
        FROM $placed(
            $checked(left_table, measure, 1, coalesce(min_overlap::VARCHAR, '0'), threshold)
        )
    ),
    _gower_other AS MATERIALIZED (FROM $placed(coalesce(right_table, left_table))),
    _gower_right AS NOT MATERIALIZED (
        FROM query_table(if(right_table IS NULL, '_gower_left', '_gower_other'))
    ),
    _gower_narrowed AS MATERIALIZED (
        SELECT threshold::DOUBLE AS least_score, * FROM _gower_left
    )
SELECT left_row, right_row, similarity, lower_bound, upper_bound, corrected, compared
FROM $scored(
    '_gower_narrowed', '_gower_right', measure,
    -- The bounds allow for gaps already, and a threshold of 0 asks for every pair.
    coalesce(
        min_overlap::DOUBLE,
        if(measure IN ('similarity', 'corrected') AND threshold::DOUBLE > 0, 0.5, 0)
    ),
    true
)
WHERE right_table IS NOT NULL OR left_position < right_position;
