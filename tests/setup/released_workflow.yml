# Written by `kb setup github`, which leaves this file alone once you change it.
name: kb

on: pull_request

permissions:
  contents: read

jobs:
  check:
    name: kb check
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # Before the checkout, so that no file of the pull request can take part.
      - name: Install kb
        env:
          SOURCE: ${{ vars.KEYBOOK_SOURCE || 'git+https://example.com/o/keybook@abc' }}
        # keybook is not on PyPI, where its bare name could install a stranger's code.
        run: |
          case "$SOURCE" in
            *://*) python -m pip install -- "$SOURCE" ;;
            *)
              echo "::error::Set the repository variable KEYBOOK_SOURCE to a URL such as git+https://HOST/OWNER/keybook@COMMIT"
              exit 1
              ;;
          esac
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Check the memories
        env:
          BASE_REF: ${{ github.base_ref }}
        # Exit 1 is a finding, which the second command reports and fails on.
        run: |
          kb check --base "origin/$BASE_REF" --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -eq 1 ]
          kb check --base "origin/$BASE_REF" --format github
