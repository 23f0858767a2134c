-- Over text columns that each hold 'É': for each, the expression over `value` that gives what its
-- collation compares, or NULL. No function names a collation, so see what it takes for equal.
CASE COLUMNS(*)
    WHEN 'e' THEN 'strip_accents(lower(value))'
    WHEN 'e' || chr(769) THEN 'nfc_normalize(lower(value))'
    WHEN 'é' THEN 'lower(value)'
    WHEN 'E' THEN 'strip_accents(value)'
    WHEN 'E' || chr(769) THEN 'nfc_normalize(value)'
END
