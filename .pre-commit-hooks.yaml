- id: kb-check
  name: kb check
  description: Find the memories and the lines of AGENTS.md that a change makes wrong.
  entry: kb check --staged
  language: python
  pass_filenames: false
  # A change to code can leave a memory behind, and so can a deletion.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
