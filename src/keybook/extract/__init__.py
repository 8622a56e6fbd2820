"""Conversion of external text and files to memories."""
