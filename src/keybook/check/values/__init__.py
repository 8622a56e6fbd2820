"""Parsing and comparison of values: numbers, quantities, dates, versions and addresses."""
