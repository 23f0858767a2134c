"""Stage 4: Numba kernels over encoded rows. Only this package imports Numba.

simd/      vector instructions, as a Numba type
scoring/   the exact measures of a pair of rows
indexes/   what is built from the right rows
search/    how a left row uses that to skip most pairs
"""
