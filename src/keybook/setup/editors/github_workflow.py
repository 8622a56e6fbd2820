"""The GitHub workflow that checks pull requests."""

import re
from dataclasses import dataclass

from keybook.model.marked_blocks import detect_line_ending
from keybook.setup.editors.base import CustomizedError
from keybook.setup.install_source import EXAMPLE_SOURCE

SOURCE_VARIABLE = "KEYBOOK_SOURCE"

_SOURCE_PATTERN = re.compile(rf"vars\.{SOURCE_VARIABLE} \|\| '([^'\n]*)'")
_TEMPLATE = """\
# Written by `kb setup github`, which leaves this file alone once you change it.
name: kb

on: {events}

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
          SOURCE: ${{{{ {source} }}}}
        # keybook is not on PyPI, where its bare name could install a stranger's code.
        run: |
          case "$SOURCE" in
            *://*) python -m pip install -- "$SOURCE" ;;
            *)
              echo "::error::Set the repository variable {variable} to a URL such as {example}"
              exit 1
              ;;
          esac
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Check the memories
        env:
          {base_variable}
        # Exit 1 is a finding, which the second command reports and fails on.
        run: |
          {check} --base "{base}" --format markdown >> "$GITHUB_STEP_SUMMARY" || [ $? -eq 1 ]
          {check} --base "{base}" --format github"""
_CURRENT_FIELDS = {
    "events": "[pull_request, merge_group]",
    # `github.base_ref` is empty in a merge queue.
    "base_variable": "BASE: ${{ github.event.merge_group.base_sha"
    " || format('origin/{0}', github.base_ref) }}",
    "base": "$BASE",
}
# A workflow that an earlier version wrote is not customized: it is upgraded or removed.
_LEGACY_FIELDS = {
    "events": "pull_request",
    "base_variable": "BASE_REF: ${{ github.base_ref }}",
    "base": "origin/$BASE_REF",
}


def parse_source(text: str) -> str | None:
    """Return the install URL in the workflow `text`, if any."""
    return match[1] if (match := _SOURCE_PATTERN.search(text)) else None


@dataclass(frozen=True)
class WorkflowEditor:
    """Writes the whole workflow file, unless the user has modified it."""

    check_command: str
    """Includes `--root` for a nested store."""
    source: str | None

    def render_snippet(self) -> str:
        return self._render_workflow(self.source, _CURRENT_FIELDS)

    def _render_workflow(self, source: str | None, fields: dict[str, str]) -> str:
        return _TEMPLATE.format(
            check=self.check_command,
            source=f"vars.{SOURCE_VARIABLE}" + (f" || '{source}'" if source else ""),
            variable=SOURCE_VARIABLE,
            example=EXAMPLE_SOURCE,
            **fields,
        )

    def _verify_unmodified(self, text: str) -> None:
        """Raise CustomizedError unless `text` is empty or a workflow that kb wrote."""
        source = parse_source(text)
        known = [self._render_workflow(source, f) for f in (_CURRENT_FIELDS, _LEGACY_FIELDS)]
        if text.replace("\r\n", "\n").strip() not in ("", *known):
            raise CustomizedError("it differs from the workflow that kb writes")

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        self._verify_unmodified(text)
        return f"{self.render_snippet()}\n".replace("\n", detect_line_ending(text))

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        self._verify_unmodified(text)
        # GitHub reports an empty workflow as broken, so delete the file even with no manifest.
        created_parts.add("file")
        return ""
