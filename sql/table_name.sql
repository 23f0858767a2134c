-- The text `_gower_name` as query_table should get it. A file's name is quoted, or data.csv would
-- be tried as the table csv, and find Python's module of that name.
CASE
    WHEN regexp_matches(_gower_name, '(?i)\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx)(\.gz|\.zst)?$')
        THEN '"' || replace(_gower_name, '"', '""') || '"'
    ELSE _gower_name
END
