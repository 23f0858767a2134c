"""Vector instructions for Numba. Nothing here knows about Gower."""
