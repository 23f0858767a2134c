-- The text `value` as the kind `text` sees it: in lower case, without accents, and with one space
-- between words. The joins, the scalars and the compiled macros all take their bigrams from this.
trim(regexp_replace(strip_accents(lower(value)), '[^\pL\pN]+', ' ', 'g'), ' ')
