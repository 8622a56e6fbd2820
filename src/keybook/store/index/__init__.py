"""The SQLite index of the memory files. It is a cache."""
