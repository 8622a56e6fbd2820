"""Tokenizing text and normalizing keys."""
