-- result: left_position BIGINT, right_position BIGINT, left_column VARCHAR, right_column BIGINT,
--     text VARCHAR

CREATE MACRO $gower.impute(
    left_table, right_table := NULL, k := 5, match_on := [], schema := NULL,
    measure := 'similarity', min_overlap := 0.5, "exclude" := [], method := 'median'
) AS TABLE
WITH
_gower_left AS MATERIALIZED (FROM $gower._numbered(left_table)),
_gower_other AS MATERIALIZED (FROM $gower._numbered(coalesce(right_table, left_table))),
_gower_right AS NOT MATERIALIZED (
    FROM query_table(CASE WHEN right_table IS NULL THEN '_gower_left' ELSE '_gower_other' END)
),
-- A donor's row is turned into text once, however many gaps it fills.
_gower_given AS (
    SELECT
        $gower._key(_gower_fill['right_position']) AS _gower_key,
        list(_gower_fill) AS _gower_gifts
    FROM (
        SELECT unnest(_gower_step['impute']) AS _gower_fill
        FROM $gower._steps('impute', right_table IS NULL, schema, {
            'k': k, 'match_on': match_on, 'measure': measure, 'min_overlap': min_overlap,
            'exclude': "exclude", 'method': method
        }, _gower_keys := match_on)
    )
    GROUP BY 1
),
_gower_donors AS (
    SELECT _gower_gifts, unnest(_gower_row)
    FROM _gower_given JOIN $gower._rows('_gower_right') USING (_gower_key)
),
-- Fills of different columns share a map, so they travel as text.
_gower_texts AS (
    SELECT
        unnest(_gower_gifts) AS _gower_fill,
        unnest(list_select(
            _gower_values, [_gower_gift['right_column'] FOR _gower_gift IN _gower_gifts]
        )) AS _gower_donated
    FROM (
        SELECT _gower_gifts, list_value(*COLUMNS(* EXCLUDE (_gower_gifts))) AS _gower_values
        FROM (SELECT _gower_gifts, COLUMNS(* EXCLUDE (_gower_gifts))::VARCHAR FROM _gower_donors)
    )
),
_gower_filled AS (
    SELECT
        $gower._key(_gower_fill['left_position']) AS _gower_key,
        map(
            list(_gower_fill['left_column']), list(coalesce(_gower_fill['text'], _gower_donated))
        ) AS _gower_fills
    FROM _gower_texts
    GROUP BY 1
)
-- This is a coalesce of the fill and the value, which DuckDB 1.5 cannot do for arrays.
SELECT list_extract(
    list_value(
        cast_to_type(
            _gower_fills[alias(COLUMNS(* EXCLUDE (_gower_key, _gower_fills)))],
            COLUMNS(* EXCLUDE (_gower_key, _gower_fills))
        ),
        COLUMNS(* EXCLUDE (_gower_key, _gower_fills))
    ),
    if(_gower_fills[alias(COLUMNS(* EXCLUDE (_gower_key, _gower_fills)))] IS NULL, 2, 1)
)
FROM (
    -- A column of bare NULLs has no type that could hold a fill, so it becomes text.
    SELECT _gower_key, _gower_fills, unnest(replace_type(_gower_row, NULL, ''::VARCHAR))
    FROM $gower._rows('_gower_left') LEFT JOIN _gower_filled USING (_gower_key)
)
ORDER BY _gower_key ASC;
COMMENT ON MACRO TABLE $gower.impute IS
    'The left table with each gap filled from the k nearest rows that have that column.';
