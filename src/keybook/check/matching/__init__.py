"""Finding and scoring pairs of claims that may disagree."""
