"""Query parsing, ranking, outlines and context assembly."""
