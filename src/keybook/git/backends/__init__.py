"""The two implementations of the git interface: pygit2 and the git command."""
