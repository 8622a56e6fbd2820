"""The checker: finds the problems that a change causes in the rest of the store."""
