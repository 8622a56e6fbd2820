"""Instruction files such as AGENTS.md."""
