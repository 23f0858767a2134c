"""Stage 1: Arrow data becomes columns that can be read as numbers or as labels."""
