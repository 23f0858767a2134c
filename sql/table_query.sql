-- The query that reads the table or file named `_gower_name`. A file's name is quoted, or data.csv
-- would be tried as the table csv, and find Python's module of that name.
'FROM query_table(' || chr(39) || replace(
    CASE
        WHEN regexp_matches(_gower_name, '(?i)\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx)(\.gz|\.zst)?$')
            THEN '"' || replace(_gower_name, '"', '""') || '"'
        ELSE _gower_name
    END,
    chr(39), chr(39) || chr(39)
) || chr(39) || ')'
