-- result: attribute VARCHAR, kind VARCHAR, weight DOUBLE, scale VARCHAR, power DOUBLE,
--     min DOUBLE, max DOUBLE, mean DOUBLE, stddev DOUBLE, iqr DOUBLE, period DOUBLE,
--     levels VARCHAR[], counts DOUBLE[], points DOUBLE[], cdf DOUBLE[], if_missing VARCHAR,
--     missing_values VARCHAR[], note VARCHAR, format VARCHAR, radius DOUBLE

CREATE MACRO $gower.fit(
    source, schema := NULL, "exclude" := [], kinds := NULL, preset := 'gower', target := NULL
) AS TABLE
WITH
_gower_left AS MATERIALIZED (FROM $gower._numbered(source)),
_gower_right AS NOT MATERIALIZED (FROM _gower_left)
SELECT unnest(_gower_step['fit'], max_depth := 2)
FROM $gower._steps('fit', true, schema, {
    'exclude': "exclude", 'kinds': kinds, 'preset': preset, 'target': target
});
COMMENT ON MACRO TABLE $gower.fit IS
    'A schema for a table: infers kinds and measures ranges, or fills the blanks of a given schema.';
