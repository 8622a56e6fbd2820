"""Pure types and formats, with no I/O: keys, memory files, settings, findings and errors."""
