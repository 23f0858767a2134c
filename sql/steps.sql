-- What all table macros share: they send tables to Python, and get back row positions.
-- duckgower/host/sessions.py is the other half.

CREATE MACRO $gower._numbered(_gower_name) AS TABLE
SELECT row_number() OVER () - 1 AS _gower_position, _gower_row
FROM query($gower._table(_gower_name)) _gower_row;

-- A numbered table as the two columns _gower_position and _gower_row, which is a struct.
CREATE MACRO $gower._rows(_gower_name) AS TABLE
FROM query_table(_gower_name);

-- The size, names and types of a numbered table.
CREATE MACRO $gower._outline(_gower_name) AS {
    'rows': (SELECT count(*) FROM query_table(_gower_name)),
    'sample': (
        SELECT [$gower._plain(any_value(_gower_row))] FROM (FROM query_table(_gower_name) LIMIT 0)
    ),
    'types': (
        SELECT [*COLUMNS(*)]
        FROM (
            SELECT typeof(any_value(COLUMNS(*)))
            FROM (SELECT _gower_row.* FROM query_table(_gower_name) LIMIT 0)
        )
    )
};

-- An aggregate that hands each row to Python.
CREATE MACRO $gower._send(_gower_to, _gower_side, _gower_at, _gower_what) AS
max(_gower_load(_gower_to, _gower_side, _gower_at, $gower._plain(_gower_what))['result']);

-- Runs a job on the caller's CTEs _gower_left and _gower_right, and returns its steps. A step
-- either asks for the rows, or holds the next results. DuckDB can stop between any two.
CREATE MACRO $gower._steps(
    _gower_job, _gower_is_self, _gower_schema_name, _gower_arguments
) AS TABLE
WITH RECURSIVE
_gower_no_schema AS (SELECT 1 AS attribute),
_gower_calls AS MATERIALIZED (
    SELECT {
        'job': _gower_job,
        'arguments': _gower_arguments,
        'schema': _gower_schema_name::VARCHAR,
        'schema_rows': (
            SELECT list($gower._plain(_gower_entry))
            FROM query($gower._table(coalesce(_gower_schema_name, '_gower_no_schema')))
                AS _gower_entry
        ),
        'is_self': _gower_is_self,
        'left': $gower._outline('_gower_left'),
        'right': $gower._outline('_gower_right'),
        'threads': current_setting('threads'),
        'shows_progress':
            current_setting('enable_progress_bar') AND current_setting('enable_progress_bar_print'),
        'connection': '$database ' || current_connection_id(),
        'query': current_query_id()
    } AS _gower_call
),
_gower_steps(_gower_reply) AS (
    SELECT _gower_advance(0, 0, _gower_call) FROM _gower_calls
    UNION ALL
    SELECT _gower_advance(
        _gower_handle,
        _gower_returned,
        (FROM _gower_calls),
        (
            SELECT $gower._send(_gower_handle, 0, _gower_position, _gower_row)
            FROM query_table('_gower_left')
            WHERE _gower_wants_rows
        ),
        (
            SELECT $gower._send(_gower_handle, 1, _gower_position, _gower_row)
            FROM query_table('_gower_right')
            WHERE _gower_wants_rows AND NOT _gower_is_self
        )
    )
    FROM (
        SELECT
            _gower_reply['result']['handle'] AS _gower_handle,
            _gower_reply['result']['returned'] AS _gower_returned,
            _gower_reply['result']['wants_rows'] AS _gower_wants_rows
        FROM _gower_steps
        WHERE NOT _gower_reply['result']['is_last']
    )
)
SELECT _gower_reply['result'] AS _gower_step
FROM _gower_steps
WHERE CASE WHEN _gower_reply['problem'] IS NULL THEN true ELSE error(_gower_reply['problem']) END;

-- Runs a job whose results are pairs of positions, and puts the rows beside each result.
CREATE MACRO $gower._paired(
    _gower_job, _gower_left_name, _gower_right_name, _gower_schema_name,
    _gower_arguments
) AS TABLE
WITH
_gower_left AS MATERIALIZED (FROM $gower._numbered(_gower_left_name)),
_gower_other AS MATERIALIZED (FROM $gower._numbered(coalesce(_gower_right_name, _gower_left_name))),
-- A self-join reads its table once: a second reading might give other rows, or another order.
_gower_right AS NOT MATERIALIZED (
    FROM query_table(CASE WHEN _gower_right_name IS NULL THEN '_gower_left' ELSE '_gower_other' END)
),
_gower_found AS (
    SELECT unnest(_gower_step[_gower_job]) AS _gower_result
    FROM $gower._steps(_gower_job, _gower_right_name IS NULL, _gower_schema_name, _gower_arguments)
    -- This adds no row. It makes the planner expect many, so that it streams the results past
    -- the tables, and does not first collect them all in a hash table.
    UNION ALL (SELECT NULL FROM range(1_000_000_000) LIMIT (SELECT 0))
)
SELECT _gower_left._gower_row AS left_row, _gower_right._gower_row AS right_row, _gower_result
FROM _gower_found
LEFT JOIN _gower_left ON _gower_left._gower_position = _gower_result['left_position']
LEFT JOIN _gower_right ON _gower_right._gower_position = _gower_result['right_position'];
