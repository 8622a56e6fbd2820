"""Semantic search: embedders, the vector index and its disk cache."""
