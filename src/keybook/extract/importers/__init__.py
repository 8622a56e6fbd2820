"""The input formats of `import`, one module each. `registry.py` detects an input's format."""
