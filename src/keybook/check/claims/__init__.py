"""Parsing a memory into claims."""
