-- Reads the text `value` as a number: times count in seconds, and an offset is taken off.
-- Returns NULL for any other text. The joins, the scalars and the compiled macros all use this.
-- The patterns keep out what a bare cast would misread, such as 01-02-24 as the year 1.
-- Long intervals are respelled, as DuckDB 1.5 cannot read back over nine digits of hours.
-- A cast would also take AM or PM for the name of a time zone; those need a format.
CASE
    WHEN regexp_matches(value, '(?i):\d\d\s*[ap]\.?m\b') THEN NULL
    WHEN regexp_matches(value, '^\s*\d{4}[-/]\d\d?[-/]\d\d?[ T].*:\d\d(\.\d+)?\s*([-+]\d|Z)')
        THEN epoch(TRY_CAST(value AS TIMESTAMPTZ))
    WHEN regexp_matches(value, '^\s*\d{4}[-/]\d\d?[-/]\d')
        THEN epoch(TRY_CAST(value AS TIMESTAMP))
    WHEN regexp_matches(value, '^\s*\d\d?:\d\d:\d\d(\.\d+)?[-+]\d')
        THEN epoch(TRY_CAST('1970-01-01 ' || trim(value) AS TIMESTAMPTZ))
    WHEN regexp_matches(value, '^\s*-?\d+(:\d\d| (year|month|day))')
        THEN epoch(TRY_CAST(regexp_replace(
            value, '(-?)(\d{9,}):(\d\d):([\d.]+)', '\1\2 hours \1\3 minutes \1\4 seconds'
        ) AS INTERVAL))
    ELSE TRY_CAST(value AS DOUBLE)
END
