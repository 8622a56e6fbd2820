"""Exchanging memories with a git remote."""
