"""Indexes of the right rows, which rule out pairs without scoring them."""
