"""The operations that `KnowledgeBase` runs, each in a module with its result type."""
