"""The store: its files, index, history and local data. All SQL but the vector cache's is here.

An attribute named `_db` is private to this package, not to its class.
"""
