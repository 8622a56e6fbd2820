"""One module for each command. `run_NAME` calls the `KnowledgeBase` method and prints its result.

The docstring of `run_NAME` is the command's help. `cli/main.py` lists the commands.
"""
