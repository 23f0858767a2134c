"""Stage 2: schema rows become entries; fitted to a table, entries become attributes."""
