-- result: left_position BIGINT, right_position BIGINT,
--     similarity DOUBLE, lower_bound DOUBLE, upper_bound DOUBLE, corrected DOUBLE, compared INTEGER

CREATE MACRO $gower.pairs(
    left_table, right_table := NULL, threshold := NULL, schema := NULL, measure := 'similarity',
    match_on := [], "exclude" := [], min_overlap := NULL, "within" := NULL
) AS TABLE
SELECT left_row, right_row, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired('pairs', left_table, right_table, schema, {
    'measure': measure, 'threshold': threshold, 'match_on': match_on, 'exclude': "exclude",
    'min_overlap': min_overlap, 'within': "within"
}, _gower_keys := match_on, _gower_per_row := 1_000_000_000);
COMMENT ON MACRO TABLE $gower.pairs IS
    'All pairs of rows whose measure reaches a threshold, with all four measures.';
