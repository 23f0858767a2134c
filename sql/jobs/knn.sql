-- result: left_position BIGINT, right_position BIGINT, rank BIGINT,
--     similarity DOUBLE, lower_bound DOUBLE, upper_bound DOUBLE, corrected DOUBLE, compared INTEGER

CREATE MACRO $gower.knn(
    left_table, right_table := NULL, k := 5, schema := NULL, measure := 'similarity',
    threshold := NULL, min_overlap := 0.5, match_on := [], "exclude" := [], "within" := NULL
) AS TABLE
SELECT left_row, right_row, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired('knn', left_table, right_table, schema, {
    'k': k, 'measure': measure, 'threshold': threshold, 'min_overlap': min_overlap,
    'match_on': match_on, 'exclude': "exclude", 'within': "within"
}, _gower_keys := match_on, _gower_per_row := least(greatest(TRY_CAST(k AS BIGINT), 2), 1_000_000));
COMMENT ON MACRO TABLE $gower.knn IS
    'The k most similar right rows for each left row, with all four measures.';
