"""The exact measures of pairs of rows, in float64. Only these scores are ever reported."""
