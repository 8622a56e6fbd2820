"""`kb hook`: one module for each client's JSON format, over the operation in `delivery.py`."""

CLIENT_NAMES = ("claude", "codex", "gemini", "cursor")
"""Each names a module of this package that implements `events.ClientFormat`."""
