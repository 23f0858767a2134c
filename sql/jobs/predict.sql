-- result: left_position BIGINT, right_position BIGINT, support DOUBLE, mean DOUBLE,
--     shares MAP(VARCHAR, DOUBLE)

CREATE MACRO $gower.predict(
    left_table, right_table := NULL, target := NULL, method := 'knn', k := NULL, schema := NULL,
    measure := NULL, min_overlap := 0.5, "exclude" := []
) AS TABLE
SELECT
    _gower_left_row AS left_row,
    -- The marker comes last, and stands in for an unknown target until Python names the fault.
    struct_extract_at(struct_pack(*COLUMNS(
        lambda _gower_column:
            lower(trim(_gower_column)) IN (lower(trim(target::VARCHAR)), '_gower_marker')
    )), 1) AS vote,
    _gower_result['support'] AS support,
    _gower_result['mean'] AS mean,
    _gower_result['shares'] AS shares
FROM (
    SELECT left_row AS _gower_left_row, _gower_result, right_row.*, NULL AS _gower_marker
    FROM $gower._paired('predict', left_table, right_table, schema, {
        'target': target, 'method': method, 'k': k, 'min_overlap': min_overlap,
        'exclude': "exclude",
        'measure': coalesce(measure, if(method ILIKE '%deodata%', 'lower_bound', 'similarity'))
    }, _gower_may_lack := true)
);
COMMENT ON MACRO TABLE $gower.predict IS
    'Predicts a column for each left row from the most similar right rows, or from the other rows.';
