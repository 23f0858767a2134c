-- result: left_position BIGINT, right_position BIGINT, rank BIGINT,
--     similarity DOUBLE, lower_bound DOUBLE, upper_bound DOUBLE, corrected DOUBLE, compared INTEGER

CREATE MACRO $gower.match(
    left_table, right_table, k := 1, schema := NULL, measure := 'similarity', threshold := NULL,
    min_overlap := 0.5, match_on := [], "exclude" := [], "within" := NULL
) AS TABLE
SELECT left_row, right_row, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired('match', left_table, right_table, schema, {
    'k': k, 'measure': measure, 'threshold': threshold, 'min_overlap': min_overlap,
    'match_on': match_on, 'exclude': "exclude", 'within': "within"
}, _gower_keys := match_on);
COMMENT ON MACRO TABLE $gower.match IS
    'Gives each left row up to k right rows, none used twice, with the greatest total similarity.';
