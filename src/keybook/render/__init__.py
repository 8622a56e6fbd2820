"""Rendering of operation results as text, shared by the CLI, MCP and `keybook.testing`."""
