-- The query that reads the table or file named `_gower_name`.
-- A CSV's types are taken from all its rows, so that a late NA does not fail the read. Only ISO
-- dates are given a type. Others stay text for the schema's format to read, because DuckDB would
-- guess their order for each file on its own, and read 31/01/16 as the year 2031.
-- Another file's name is quoted, or data.json would be tried as the table json, and find Python's
-- module of that name.
CASE
    WHEN regexp_matches(_gower_name, '(?i)\.(csv|tsv)(\.gz|\.zst)?$')
        THEN 'FROM read_csv(''' || replace(_gower_name, '''', '''''') || ''', sample_size := -1, '
            || 'dateformat := ''%Y-%m-%d'', timestampformat := ''%Y-%m-%d %H:%M:%S'', '
            || 'auto_type_candidates := [''BOOLEAN'', ''BIGINT'', ''DOUBLE'', ''TIME'', ''DATE'', '
            || '''TIMESTAMP''])'
    WHEN regexp_matches(_gower_name, '(?i)\.(json|jsonl|ndjson|parquet|xlsx)(\.gz|\.zst)?$')
        THEN 'FROM query_table(''"' || replace(replace(_gower_name, '"', '""'), '''', '''''') || '"'')'
    ELSE 'FROM query_table(''' || replace(_gower_name, '''', '''''') || ''')'
END
