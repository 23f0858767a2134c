-- result: left_position BIGINT, right_position BIGINT, similarity DOUBLE, lower_bound DOUBLE,
--     upper_bound DOUBLE, corrected DOUBLE, compared INTEGER, threshold DOUBLE

CREATE MACRO $gower.link(
    left_table, right_table, threshold := NULL, schema := NULL, match_on := [], "exclude" := []
) AS TABLE
SELECT left_row, right_row, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired('link', left_table, right_table, schema, {
    'threshold': threshold, 'match_on': match_on, 'exclude': "exclude"
}, _gower_keys := match_on);
COMMENT ON MACRO TABLE $gower.link IS
    'The rows of two tables that describe the same thing, paired one to one.';
