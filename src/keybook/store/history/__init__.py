"""Versions of memories, from commits and the journal."""
