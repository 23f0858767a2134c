"""Attributes become plain SQL: values are read, placed on their rulers, compared and summed."""
