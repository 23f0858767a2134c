"""Finds the matches of left rows. Lower bounds choose the candidates, and exact scores decide."""
