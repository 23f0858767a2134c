-- The joins of a compiled schema. They take the names of tables, and return left_row, right_row,
-- rank (knn only), the four measures and compared. The compiler fills in the names and formulas.

-- A table's rows, numbered, each with its places on the attributes' rulers.
CREATE OR REPLACE MACRO $placed(_gower_table) AS TABLE
    SELECT
        row_number() OVER () AS _gower_position,
        _gower_source AS _gower_row,
        $places
    FROM query_table(_gower_table) AS _gower_source;

-- True, or an error for the first bad argument.
CREATE OR REPLACE MACRO $checked(measure, k, min_overlap, threshold) AS CASE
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
    ELSE true
END;

CREATE OR REPLACE MACRO $knn(
    left_table, right_table := NULL, k := 5, measure := 'similarity', min_overlap := 0.5
) AS TABLE
WITH
    _gower_left AS MATERIALIZED (FROM $placed(left_table)),
    _gower_other AS MATERIALIZED (FROM $placed(coalesce(right_table, left_table))),
    _gower_right AS NOT MATERIALIZED (
        FROM query_table(if(right_table IS NULL, '_gower_left', '_gower_other'))
    ),
    _gower_needs AS MATERIALIZED (
        SELECT * EXCLUDE (_gower_row), min_overlap::DOUBLE * ($known) * (1 - 1e-12) AS _gower_need
        FROM _gower_left AS _gower_l
    ),
    -- The k-th best measure in a sample is a floor for the k-th best of all. This size of sample
    -- balances its own cost against that of ranking the pairs that reach the floor.
    _gower_sample AS MATERIALIZED (
        SELECT * EXCLUDE (_gower_row)
        FROM _gower_right
        WHERE _gower_position
            % (SELECT ceil(sqrt(count(*) / (20 * k::DOUBLE)))::BIGINT FROM _gower_right) = 0
    ),
    _gower_floors AS (
        SELECT
            _gower_l._gower_position,
            max(
                CASE measure
                    WHEN 'similarity' THEN $similarity
                    WHEN 'lower_bound' THEN $lower_bound
                    WHEN 'upper_bound' THEN $upper_bound
                    WHEN 'corrected' THEN $corrected
                END,
                least(k::DOUBLE, 1000)::BIGINT
            ) FILTER (
                $overlap >= _gower_need
                AND (right_table IS NOT NULL OR _gower_l._gower_position <> _gower_r._gower_position)
            )[least(k::DOUBLE, 1001)::BIGINT] AS _gower_floor
        FROM _gower_needs AS _gower_l, _gower_sample AS _gower_r
        GROUP BY _gower_l._gower_position
    ),
    _gower_queries AS MATERIALIZED (
        SELECT _gower_needs.*, coalesce(_gower_floor, 0) AS _gower_floor
        FROM _gower_needs LEFT JOIN _gower_floors USING (_gower_position)
    ),
    _gower_candidates AS (
        SELECT
            _gower_l._gower_position AS _gower_query,
            _gower_r._gower_position AS _gower_match,
            $similarity AS similarity,
            $lower_bound AS lower_bound,
            $upper_bound AS upper_bound,
            $corrected AS corrected,
            $compared AS compared
        FROM _gower_queries AS _gower_l, _gower_right AS _gower_r
        -- One CASE, so that only the first test is run on every pair.
        WHERE CASE
            WHEN CASE measure
                WHEN 'similarity' THEN $similarity
                WHEN 'lower_bound' THEN $lower_bound
                WHEN 'upper_bound' THEN $upper_bound
                WHEN 'corrected' THEN $corrected
            END >= _gower_floor
            THEN $overlap >= _gower_need
                AND (right_table IS NOT NULL OR _gower_l._gower_position <> _gower_r._gower_position)
        END
    ),
    _gower_ranked AS (
        SELECT *, row_number() OVER (
            PARTITION BY _gower_query
            ORDER BY
                CASE measure
                    WHEN 'similarity' THEN similarity
                    WHEN 'lower_bound' THEN lower_bound
                    WHEN 'upper_bound' THEN upper_bound
                    WHEN 'corrected' THEN corrected
                END DESC,
                lower_bound DESC,
                _gower_match ASC
        ) AS rank
        FROM _gower_candidates
        QUALIFY rank <= k::DOUBLE
    )
SELECT
    _gower_l._gower_row AS left_row,
    _gower_r._gower_row AS right_row,
    rank, similarity, lower_bound, upper_bound, corrected, compared
FROM _gower_ranked
JOIN _gower_left AS _gower_l ON _gower_l._gower_position = _gower_query
JOIN _gower_right AS _gower_r ON _gower_r._gower_position = _gower_match
ORDER BY _gower_query ASC, rank ASC
LIMIT CASE WHEN NOT $checked(measure, k, min_overlap, 0) THEN 0 END;

CREATE OR REPLACE MACRO $pairs(
    left_table, right_table := NULL, threshold := NULL, measure := 'similarity'
) AS TABLE
WITH
    _gower_left AS MATERIALIZED (FROM $placed(left_table)),
    _gower_other AS MATERIALIZED (FROM $placed(coalesce(right_table, left_table))),
    _gower_right AS NOT MATERIALIZED (
        FROM query_table(if(right_table IS NULL, '_gower_left', '_gower_other'))
    )
SELECT
    _gower_l._gower_row AS left_row,
    _gower_r._gower_row AS right_row,
    $similarity AS similarity,
    $lower_bound AS lower_bound,
    $upper_bound AS upper_bound,
    $corrected AS corrected,
    $compared AS compared
FROM _gower_left AS _gower_l, _gower_right AS _gower_r
WHERE CASE
    WHEN right_table IS NOT NULL OR _gower_l._gower_position < _gower_r._gower_position
    THEN CASE measure
        WHEN 'similarity' THEN $similarity
        WHEN 'lower_bound' THEN $lower_bound
        WHEN 'upper_bound' THEN $upper_bound
        WHEN 'corrected' THEN $corrected
    END >= threshold::DOUBLE
END
LIMIT CASE WHEN NOT $checked(measure, 1, 0, threshold) THEN 0 END;
