"""Ways to fill the blanks of a schema that look at pairs of rows. Each module has a `fit`."""
