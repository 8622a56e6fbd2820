"""Checking text against the code: one module for each kind of reference."""
