-- The scalar functions. Each takes two rows and the name of a schema, and returns one value.

CREATE MACRO $gower._plain(_gower_row) AS
$plain_row;

CREATE MACRO $gower._table(_gower_name) AS
$table_query;

-- A UDF's result, or its error. The lambda keeps the UDF from being called twice.
CREATE MACRO $gower._result(_gower_call) AS list_transform(
    [_gower_call],
    lambda _gower_it: CASE
        WHEN _gower_it['problem'] IS NULL THEN _gower_it['result']
        ELSE error(_gower_it['problem'])
    END
)[1];

-- Sends the schema to Python once per query. Each chunk of pairs then carries only its digest.
CREATE MACRO $gower._digest(_gower_name, _gower_function) AS (
    SELECT $gower._result(
        _gower_schema(_gower_name, list($gower._plain(_gower_entry)), _gower_function)
    )
    FROM query($gower._table(_gower_name)) _gower_entry
);

-- A number for what Arrow leaves out: the rows' SQL types and the time zone. All its arguments are
-- constants, so DuckDB computes it once, while it plans the query.
CREATE MACRO $gower._signature(a, b) AS
_gower_signature(typeof(a), typeof(b), current_setting('TimeZone'));

-- The busiest UDF returns a bare number, which is much cheaper than a struct: the measure in units
-- of 1e-12, NaN if it is undefined, or NULL after an error. Only then does the second UDF run, to
-- name that error.
CREATE MACRO $gower._measure(a, b, schema, _gower_function) AS TRY_CAST(coalesce(
    _gower_measure(
        $gower._plain(a), $gower._plain(b),
        $gower._digest(schema, _gower_function), $gower._signature(a, b)
    ),
    error(coalesce(
        _gower_compare(
            $gower._plain(a), $gower._plain(b),
            $gower._digest(schema, _gower_function), $gower._signature(a, b)
        )['problem'],
        'too many schemas are in use at once; run the query again'
    ))
) AS BIGINT) / 1e12;

CREATE MACRO $gower.similarity(a, b, schema) AS $gower._measure(a, b, schema, 'similarity');
COMMENT ON MACRO $gower.similarity IS
    'Gower''s coefficient G of two rows; NULL if nothing is comparable.';

CREATE MACRO $gower.distance(a, b, schema) AS $gower._measure(a, b, schema, 'distance');
COMMENT ON MACRO $gower.distance IS
    'Gower''s distance of two rows: 1 - similarity.';

CREATE MACRO $gower.lower_bound(a, b, schema) AS $gower._measure(a, b, schema, 'lower_bound');
COMMENT ON MACRO $gower.lower_bound IS
    'The least similarity that filling the gaps could give.';

CREATE MACRO $gower.upper_bound(a, b, schema) AS $gower._measure(a, b, schema, 'upper_bound');
COMMENT ON MACRO $gower.upper_bound IS
    'The greatest similarity that filling the gaps could give.';

CREATE MACRO $gower.corrected(a, b, schema) AS $gower._measure(a, b, schema, 'corrected');
COMMENT ON MACRO $gower.corrected IS
    'Kryszkiewicz''s G′: the similarity, kept within its bounds.';

CREATE MACRO $gower.compare(a, b, schema) AS $gower._result(_gower_compare(
    $gower._plain(a), $gower._plain(b), $gower._digest(schema, 'compare'), $gower._signature(a, b)
));
COMMENT ON MACRO $gower.compare IS
    'All four measures of two rows, and how many attributes were compared.';

CREATE MACRO $gower.explain(a, b, schema) AS $gower._result(_gower_explain(
    $gower._plain(a), $gower._plain(b), $gower._digest(schema, 'explain'), $gower._signature(a, b)
));
COMMENT ON MACRO $gower.explain IS
    'The similarity and the bounds of each attribute, for two rows.';

CREATE MACRO $gower.probabilistic_distance(x, y, mean, stddev, power := 1) AS $gower._result(
    _gower_probabilistic_distance(
        $gower._plain(x), $gower._plain(y), $gower._plain(mean), $gower._plain(stddev), power
    )
);
COMMENT ON MACRO $gower.probabilistic_distance IS
    'Alb''s distance: the chance that a normal variable falls between x and y.';
