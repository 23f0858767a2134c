-- result: left_position BIGINT, right_position BIGINT,
--     entity BIGINT, size BIGINT, similarity DOUBLE, threshold DOUBLE

CREATE MACRO $gower.dedupe(
    source, threshold := NULL, schema := NULL, match_on := [], "exclude" := []
) AS TABLE
SELECT left_row AS member, _gower_result.* EXCLUDE (left_position, right_position)
FROM $gower._paired('dedupe', source, NULL, schema, {
    'threshold': threshold, 'match_on': match_on, 'exclude': "exclude"
}, _gower_keys := match_on);
COMMENT ON MACRO TABLE $gower.dedupe IS
    'Numbers the rows of a table so that those which describe the same thing share an entity.';
