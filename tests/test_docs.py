"""Run the manual's examples and verify its links."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parent.parent
PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
ADAPTERS_PAGE = REPOSITORY_ROOT / "docs/adapters.md"
"""Its examples need the frameworks, so tests/adapters runs them."""


def collect_examples(*pages):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in pages
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    ]


def run_example(code, directory, monkeypatch):
    assert "assert" in code
    monkeypatch.chdir(directory)
    exec(code, {})


def mask_hashes(text):
    return re.sub(r"\b[0-9a-f]{7,8}\b", "HASH", text)


def test_readme_matches_demo_output():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    actual = subprocess.check_output(
        ["sh", REPOSITORY_ROOT / "examples/demo.sh"], env={**os.environ, "PATH": path}, text=True
    )
    documented = re.search(r"```console\n(.*?)```", PAGES[0].read_text(), re.S)[1]
    assert "likely drift" in documented
    assert set(mask_hashes(documented).splitlines()) <= set(mask_hashes(actual).splitlines())


@pytest.mark.parametrize(
    "code", collect_examples(*(page for page in PAGES if page != ADAPTERS_PAGE))
)
def test_python_examples(code, tmp_path, monkeypatch):
    run_example(code, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
