"""Format-preserving edits of other programs' files."""
