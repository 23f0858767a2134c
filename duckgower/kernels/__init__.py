"""Stage 4: Numba kernels over encoded rows. Only this package imports Numba."""
