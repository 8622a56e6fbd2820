"""The dashboard: a local web interface to `KnowledgeBase`."""
