"""Properties of the `drift` rule for generated markdown and generated renames."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from keybook import check_repository
from tests.drift_cases import (
    commit_changes,
    create_repository,
    get_drift_findings,
    move_path,
    replace_text,
)
from tests.drift_projects import PYTHON
from tests.support import write_file

SEEDED = settings(derandomize=True, deadline=None, database=None, phases=[Phase.generate])
FRAGMENTS = [
    *"`|[](){}*#\\\"'\n\r\t ",
    *[
        "```",
        "\n```sh\n",
        "├── ",
        "│   ",
        "<!--",
        "-->",
        "../",
        "**/",
        "\n- ",
        "\n---\n",
        "](",
        " && ",
    ],
    *["src/shop/auth/", "tokens.py", "make ", "make lint", "cd ", "pnpm --filter ", "--dry-run"],
    *["Python 3.10", "MAX_RETRIES", " 3 ", "1e999", "²", "compute_total", "shop.auth", "GET /api/"],
]
MARKDOWN = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), min_size=10, max_size=80).map(
    "".join
)
TEMPLATES = ["See `{}`.", "- {} has the logic", "| `{}` | logic |", "[source]({})", "Größe: **{}**"]
RENAMES = st.lists(
    st.tuples(
        st.sampled_from(["src/core", "lib", "src/données", "packages/web-app/src"]),
        st.text("abcxyzé_", min_size=1, max_size=8),
        st.sampled_from(TEMPLATES),
        st.booleans(),
    ),
    min_size=1,
    max_size=6,
)


@pytest.fixture(scope="module")
def changed_repo(tmp_path_factory):
    repo = create_repository(
        tmp_path_factory.mktemp("changed"), {**PYTHON, "AGENTS.md": "# Notes\n"}
    )
    commit_changes(
        repo,
        move_path("src/shop/auth", "src/shop/identity"),
        replace_text("lint:", "style:", "Makefile"),
        replace_text(">=3.10", ">=3.12", "pyproject.toml"),
        replace_text("RETRIES = 3", "RETRIES = 5", "src/shop/settings.py"),
        replace_text("compute_total", "sum_prices", "src/shop/billing.py"),
        replace_text("--dry-run", "--preview", "src/shop/cli.py"),
    )
    return repo


@settings(SEEDED, max_examples=40)
@given(text=MARKDOWN)
def test_arbitrary_markdown_is_checked_without_an_error(changed_repo, text):
    write_file(changed_repo / "AGENTS.md", text)
    assert check_repository(changed_repo, "HEAD~1").exit_code in (0, 1)
    assert check_repository(changed_repo, all=True).exit_code in (0, 1)


@settings(SEEDED, max_examples=15)
@given(text=MARKDOWN)
def test_an_unchanged_tree_gives_no_finding(tmp_path_factory, text):
    repo = create_repository(tmp_path_factory.mktemp("unchanged"), {**PYTHON, "AGENTS.md": text})
    assert check_repository(repo, "HEAD").findings == ()
    assert get_drift_findings(check_repository(repo, all=True)) == []


@settings(SEEDED, max_examples=20)
@given(renames=RENAMES, newline=st.sampled_from(["\n", "\r\n"]))
def test_fix_changes_only_the_renamed_paths(tmp_path_factory, renames, newline):
    files, changes, text, expected_text = {}, [], "", ""
    for index, (directory, stem, template, is_renamed) in enumerate(renames):
        old_path = f"src/core/module{index}.py"
        new_path = f"{directory}/{stem}{index}.py" if is_renamed else old_path
        files[old_path] = f"def handle_{index}():\n    return {str(index) * 40!r}\n"
        changes.append(move_path(old_path, new_path))
        text += template.format(old_path) + newline * 2
        expected_text += template.format(new_path) + newline * 2
    repo = create_repository(tmp_path_factory.mktemp("renamed"), {**files, "AGENTS.md": text})
    for apply_change in changes:
        apply_change(repo)
    check_repository(repo, "HEAD", fix=True)
    assert (repo / "AGENTS.md").read_bytes() == expected_text.encode()
    assert check_repository(repo, "HEAD").findings == ()
