"""The MCP server, whose tools have the same operations and output as the command line."""
