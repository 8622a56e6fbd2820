format: 1
project: keybook
# auto: each write is a commit. manual: kb writes files, and you commit them.
commit: manual
documents: [README.md, 'docs/*.md']
