-- gower.fit and the two joins. Each takes the names of tables, and returns a table.

CREATE MACRO $gower.fit(source, schema := NULL, "exclude" := []) AS TABLE
WITH
_gower_left AS MATERIALIZED (FROM $gower._numbered(source)),
_gower_right AS NOT MATERIALIZED (FROM _gower_left)
SELECT unnest(_gower_step['entries'], max_depth := 2)
FROM $gower._steps('fit', true, schema, {'exclude': "exclude"});
COMMENT ON MACRO TABLE $gower.fit IS
    'A schema for a table: infers kinds and measures ranges, or fills the blanks of a given schema.';

CREATE MACRO $gower._matches(
    _gower_join, _gower_left_table, _gower_right_table, _gower_schema_table, _gower_options
) AS TABLE
SELECT left_row, right_row, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired(
    _gower_join, 'matches', _gower_left_table, _gower_right_table, _gower_schema_table,
    _gower_options
);

CREATE MACRO $gower.knn(
    left_table, right_table := NULL, k := 5, schema := NULL, measure := 'similarity',
    threshold := NULL, min_overlap := 0.5, match_on := [], "exclude" := []
) AS TABLE
FROM $gower._matches('knn', left_table, right_table, schema, {
    'k': k, 'measure': measure, 'threshold': threshold, 'min_overlap': min_overlap,
    'match_on': match_on, 'exclude': "exclude"
});
COMMENT ON MACRO TABLE $gower.knn IS
    'The k most similar right rows for each left row, with all four measures.';

CREATE MACRO $gower.pairs(
    left_table, right_table := NULL, threshold := NULL, schema := NULL, measure := 'similarity',
    match_on := [], "exclude" := []
) AS TABLE
SELECT * EXCLUDE (rank)
FROM $gower._matches('pairs', left_table, right_table, schema, {
    'measure': measure, 'threshold': threshold, 'match_on': match_on, 'exclude': "exclude"
});
COMMENT ON MACRO TABLE $gower.pairs IS
    'All pairs of rows whose measure reaches a threshold, with all four measures.';
