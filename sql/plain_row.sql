-- The struct `_gower_row`, with text in place of each type that would not reach Arrow whole.
replace_type(replace_type(replace_type(replace_type(
replace_type(replace_type(replace_type(replace_type(_gower_row,
    NULL::HUGEINT, ''::VARCHAR), NULL::UHUGEINT, ''::VARCHAR), NULL::BIGNUM, ''::VARCHAR),
    NULL::INTERVAL, ''::VARCHAR), NULL::TIMETZ, ''::VARCHAR), NULL::UUID, ''::VARCHAR),
    NULL::BIT, ''::VARCHAR), NULL::VARIANT, ''::VARCHAR)
