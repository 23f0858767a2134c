-- What all table macros share: they send tables to Python, and get back row positions.
-- duckgower/host/sessions.py is the other half.

-- A table's columns, after one that counts its rows from 0.
CREATE MACRO $gower._numbered(_gower_name) AS TABLE
SELECT row_number() OVER () - 1 AS _gower_position, * FROM query($gower._table(_gower_name));

-- A position as the key of a join. DuckDB serves an inner join on up to a million keys from a plain
-- array, several times as fast as from a hash table, but only if their range has a hole.
CREATE MACRO $gower._key(_gower_position)
    AS CASE WHEN _gower_position > 0 THEN _gower_position ELSE _gower_position - 1 END;

-- A numbered table as the two columns _gower_key and _gower_row, which is a struct.
CREATE MACRO $gower._rows(_gower_name) AS TABLE
-- DuckDB drops a struct's unused fields at a SELECT that only passes it on. This one lets that
-- happen before a join copies the rows.
SELECT $gower._key(_gower_position) AS _gower_key, _gower_row
FROM (
    SELECT _gower_position, struct_pack(*COLUMNS(* EXCLUDE (_gower_position))) AS _gower_row
    FROM query_table(_gower_name)
);

-- The size of a numbered table, its columns' names and types, and the collations of its keys.
CREATE MACRO $gower._outline(_gower_name, _gower_keys) AS TABLE
WITH _gower_empty AS NOT MATERIALIZED (
    SELECT * EXCLUDE (_gower_position) FROM query_table(_gower_name) LIMIT 0
)
SELECT {
    'rows': _gower_rows, 'sample': _gower_sample, 'types': _gower_types,
    'collations': _gower_collations
} AS _gower_outline
FROM
    (SELECT count(*) AS _gower_rows FROM query_table(_gower_name)),
    (SELECT [$gower._plain(any_value(_gower_empty))] AS _gower_sample FROM _gower_empty),
    (
        SELECT map(list(column_name), list(column_type)) AS _gower_types
        FROM (DESCRIBE FROM _gower_empty)
    ),
    (
        SELECT $collation
        FROM (
            SELECT coalesce(any_value(COLUMNS(lambda _gower_column:
                _gower_column = '_gower_position' OR contains(
                    replace(lower(_gower_keys::VARCHAR), '\', ''),
                    replace(lower(trim(_gower_column)), '\', '')
                )
            ))::VARCHAR, 'É')
            FROM (FROM query_table(_gower_name) LIMIT 0)
        )
    ) _gower_collations;

-- Refuses a numbered table that is too wide before DuckDB spends seconds on planning for it. While
-- DuckDB binds, only names and types can be seen. So a marker column follows the table's own, and
-- its name tells whether the arguments may set any aside, in which case Python does the counting.
CREATE MACRO $gower._check_width(_gower_name, _gower_arguments) AS TABLE
SELECT count(COLUMNS(lambda _gower_column, _gower_at: CASE
    -- error() is not allowed here, so a failed cast carries the message.
    WHEN _gower_column = '_gower_all' AND _gower_at > 10_002 THEN format(
        'the table has {:,} attributes, over the limit of 10,000; compare fewer columns',
        _gower_at - 2
    )::BOOLEAN
    ELSE _gower_at = 1
END))
FROM (FROM query_table(_gower_name) LIMIT 0), (
    SELECT unnest(struct_extract_at(
        ({'_gower_all': 0}, {'_gower_some': 0}),
        1 + regexp_matches(typeof(_gower_arguments), '(exclude|match_on|target)"? VARCHAR')::INTEGER
    ))
);

-- A value, if Python needs it whole. duckgower/host/loader.py explains the digest.
CREATE MACRO $gower._trimmed(_gower_value, _gower_wanted, _gower_doubtful) AS CASE
    WHEN NOT list_contains(_gower_wanted, alias(_gower_value)) THEN NULL
    WHEN typeof(_gower_value) IN ('VARCHAR', 'BLOB')
        AND list_contains(_gower_doubtful, alias(_gower_value))
        AND strlen(_gower_value::VARCHAR) > 256
        -- DuckDB plans this cast for every type, which only a list of VARIANT allows.
        THEN cast_to_type([('_gower_digest ' || hash(_gower_value))::VARIANT], [_gower_value])[1]
    ELSE _gower_value
END;

-- What Python gets of a value. _trimmed takes long to plan, and spares little on a number or a
-- flag. The first argument is the value again, which only chooses the overload and may be cast for
-- that. A VARIANT would pass for a DOUBLE.
CREATE MACRO $gower._sent
    (_gower_type DOUBLE, _gower_value, _gower_wanted, _gower_doubtful) AS _gower_value,
    (_gower_type BOOLEAN, _gower_value, _gower_wanted, _gower_doubtful) AS _gower_value,
    (_gower_type VARIANT, _gower_value, _gower_wanted, _gower_doubtful)
        AS $gower._trimmed(_gower_value, _gower_wanted, _gower_doubtful),
    (_gower_type, _gower_value, _gower_wanted, _gower_doubtful)
        AS $gower._trimmed(_gower_value, _gower_wanted, _gower_doubtful);

-- Hands Python the rows of a numbered table, if the last step asked for them.
CREATE MACRO $gower._send(_gower_name, _gower_side) AS TABLE
SELECT max(_gower_load(
    _gower_handle, _gower_side, _gower_position,
    $gower._plain(struct_pack(*COLUMNS(* EXCLUDE (_gower_position, _gower_handle))))
)) AS _gower_sent
FROM (
    SELECT _gower_position, _gower_handle, $gower._sent(
        COLUMNS(* EXCLUDE (_gower_position, _gower_handle, _gower_wanted, _gower_doubtful)),
        COLUMNS(* EXCLUDE (_gower_position, _gower_handle, _gower_wanted, _gower_doubtful)),
        _gower_wanted,
        _gower_doubtful
    )
    FROM query_table(_gower_name), (
        SELECT
            _gower_reply['result']['handle'] AS _gower_handle,
            _gower_reply['result']['wanted'][_gower_side + 1] AS _gower_wanted,
            _gower_reply['result']['doubtful'][_gower_side + 1] AS _gower_doubtful
        FROM _gower_steps
        WHERE _gower_wanted IS NOT NULL
        LIMIT 1
    )
);

-- Runs a job on the caller's CTEs _gower_left and _gower_right, and returns its steps. A step
-- either asks for the rows, or holds the next results. DuckDB can stop between any two.
CREATE MACRO $gower._steps(
    _gower_job, _gower_is_self, _gower_schema_name, _gower_arguments, _gower_keys := []
) AS TABLE
WITH RECURSIVE
_gower_nothing AS NOT MATERIALIZED (SELECT 0::BIGINT AS _gower_position, 1 AS attribute),
_gower_calls AS MATERIALIZED (
    SELECT {
        'job': _gower_job,
        'arguments': _gower_arguments,
        'schema': _gower_schema_name::VARCHAR,
        'schema_rows': (
            SELECT list($gower._plain(_gower_entry))
            FROM query($gower._table(coalesce(_gower_schema_name, '_gower_nothing'))) _gower_entry
        ),
        'is_self': _gower_is_self,
        'left': _gower_first._gower_outline,
        'right': _gower_second._gower_outline,
        'threads': current_setting('threads'),
        'time_zone': current_setting('TimeZone'),
        'memory_limit': try(parse_formatted_bytes(current_setting('memory_limit'))),
        'temp_directory':
            if(current_setting('temp_file_encryption'), '', current_setting('temp_directory')),
        'shows_progress': current_setting('enable_progress_bar_print'),
        'ticket': _gower_ticket
    } AS _gower_call
    FROM
        -- DuckDB evaluates this first, on the thread that issued the query. now() tells queries
        -- apart, and has a prepared statement bound anew. The parameter keeps CREATE MACRO off it.
        repeat(_gower_listen(epoch_us(now()), _gower_schema_name), 1) _gower_t(_gower_ticket),
        $gower._check_width(
            if(_gower_schema_name IS NULL, '_gower_left', '_gower_nothing'), _gower_arguments
        ),
        $gower._outline(if(_gower_is_self, '_gower_nothing', '_gower_right'), _gower_keys)
            AS _gower_second,
        $gower._outline('_gower_left', _gower_keys) AS _gower_first
),
_gower_steps(_gower_reply) AS (
    SELECT _gower_advance(0, 0, _gower_call) FROM _gower_calls
    UNION ALL
    SELECT _gower_advance(
        _gower_reply['result']['handle'], _gower_reply['result']['returned'], _gower_call,
        _gower_first._gower_sent, _gower_second._gower_sent
    )
    FROM
        _gower_steps,
        _gower_calls,
        $gower._send('_gower_left', 0) _gower_first,
        $gower._send(if(_gower_is_self, '_gower_nothing', '_gower_right'), 1) _gower_second
    WHERE NOT _gower_reply['result']['is_last']
)
-- The results are fetched outside the recursion, which would copy them several times.
SELECT CASE
    WHEN _gower_reply['problem'] IS NULL
        THEN _gower_take(_gower_reply['result']['handle'], _gower_reply['result']['step'])
    ELSE error(_gower_reply['problem'])
END AS _gower_step
FROM _gower_steps;

-- Runs a job whose results are pairs of positions, and puts the rows beside each result.
-- `_gower_per_row` is a guess at the number of results for each left row. With `_gower_may_lack`, a
-- result may name no right row.
CREATE MACRO $gower._paired(
    _gower_job, _gower_left_name, _gower_right_name, _gower_schema_name, _gower_arguments,
    _gower_keys := [], _gower_per_row := 2, _gower_may_lack := false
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
    FROM $gower._steps(
        _gower_job, _gower_right_name IS NULL, _gower_schema_name, _gower_arguments,
        _gower_keys := _gower_keys
    )
    -- This adds no row. It tells the planner how many to expect, so that it puts the smaller of
    -- the results and the right table in a hash table, and streams the other past it.
    UNION ALL (
        SELECT NULL
        FROM (SELECT 1 FROM _gower_left, range(_gower_per_row) UNION ALL FROM range(200_000))
        LIMIT (SELECT 0)
    )
),
_gower_keyed AS (
    SELECT $gower._key(_gower_result['right_position']) AS _gower_key, _gower_result
    FROM _gower_found
),
_gower_always AS (FROM _gower_keyed JOIN $gower._rows('_gower_right') USING (_gower_key)),
_gower_maybe AS (FROM _gower_keyed LEFT JOIN $gower._rows('_gower_right') USING (_gower_key)),
-- The new key keeps this a step of its own. Otherwise a WHERE that compares the two rows would let
-- the planner start by joining the two tables, which takes left × right.
_gower_partnered AS (
    SELECT $gower._key(_gower_result['left_position']) AS _gower_key, _gower_result, _gower_row
    FROM query_table(if(_gower_may_lack, '_gower_maybe', '_gower_always'))
)
SELECT _gower_lefts._gower_row AS left_row, _gower_partnered._gower_row AS right_row, _gower_result
FROM _gower_partnered JOIN $gower._rows('_gower_left') _gower_lefts USING (_gower_key);
