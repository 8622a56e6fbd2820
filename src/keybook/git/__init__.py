"""All git plumbing. No other package starts git or imports pygit2."""
