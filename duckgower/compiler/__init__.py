"""Attributes become plain SQL.

kinds/ reads and compares one attribute, terms.py says what that adds to the sums, and measures.py
makes the measures of those. dialects/ spells all this for each engine.
"""
