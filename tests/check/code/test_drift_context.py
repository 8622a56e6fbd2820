"""The context of a reference: repeated values, feature versions, memory keys and prose files."""

import pytest

from keybook import check_repository
from tests.drift_cases import (
    assert_case,
    commit_changes,
    create_repository,
    get_drift_findings,
    make_case,
    replace_text,
)
from tests.drift_projects import PYTHON, RUST, TYPESCRIPT

SETTINGS = "src/shop/settings.py"
RAISE_PYTHON = replace_text(">=3.10", ">=3.12", "pyproject.toml")
RAISE_RETRIES = replace_text("RETRIES = 3", "RETRIES = 5", SETTINGS)
RENAME_RECIPE = replace_text("snapshots:", "review:", "justfile")
TYPER_SOURCE = """import typer


def transfer(on_conflict: str):
    print(on_conflict)


@app.command()
def pull(on_conflict: str = typer.Option("fail", "--on-conflict")):
    transfer(on_conflict)
"""
RENAME_FLAG = replace_text("--on-conflict", "--conflict-policy", "src/shop/sync.py")
FEATURE_PHRASES = [
    "introduced in 3.10",
    "introduced with Python 3.10",
    "added in Python 3.10",
    "new in version 3.10",
    "since Python 3.10+",
    "as of v3.10",
    "deprecated in 3.10",
    "available from **Python 3.10**",
    "Python 3.10 added it",
    "Python 3.10's syntax",
]

CASES = [
    *(
        make_case(
            phrase,
            PYTHON,
            RAISE_PYTHON,
            f"Project requires Python 3.10+ (uses `match`, {phrase})",
            {1: ("requires Python 3.10", "requires Python 3.12")},
        )
        for phrase in [*FEATURE_PHRASES, "a Python 3.10 statement", "a 3.10 statement"]
    ),
    *(
        make_case(f"only {phrase}", PYTHON, RAISE_PYTHON, f"Python requires no import ({phrase}).")
        for phrase in FEATURE_PHRASES
    ),
    make_case(
        "typer-parameter-remains",
        {**PYTHON, "src/shop/sync.py": TYPER_SOURCE},
        RENAME_FLAG,
        "Pass `--on-conflict fail`.",
        {1: ("on-conflict", "conflict-policy")},
    ),
    make_case(
        "typer-flag-derived-by-another-command",
        {**PYTHON, "src/shop/sync.py": f"{TYPER_SOURCE}\n\napp.command()(transfer)\n"},
        RENAME_FLAG,
        "Pass `--on-conflict fail`.",
    ),
    make_case(
        "two-minimums",
        PYTHON,
        RAISE_PYTHON,
        "`match` needs Python 3.10+, so the project requires Python 3.10+.",
        {1: None},
    ),
    make_case(
        "version-in-command",
        PYTHON,
        RAISE_PYTHON,
        "Use Python 3.10: `docker run python:3.10`.",
        {1: ("3.10", "3.12")},
    ),
    make_case(
        "repeated-unrelated-number",
        PYTHON,
        RAISE_RETRIES,
        "`MAX_RETRIES` is 3, and we run 3 workers.",
        {1: None},
    ),
    make_case(
        "repeated-port",
        TYPESCRIPT,
        replace_text("5173", "3000", "vite.config.ts"),
        "The dev server uses port 5173 (http://localhost:5173).",
        {1: ("5173", "3000")},
    ),
    make_case(
        "new-name-as-english-word",
        RUST,
        RENAME_RECIPE,
        "- Start a review: `just snapshots`\n```sh\njust snapshots  # start a review\n```",
        {1: ("snapshots", "review"), 3: ("snapshots", "review")},
    ),
    make_case(
        "new-name-contrasted",
        RUST,
        RENAME_RECIPE,
        "- Compare `just snapshots` with `just review`.\n- Run `just snapshots`, then just review.",
        {1: None, 2: None},
    ),
    *(
        make_case(
            path,
            {**PYTHON, path: ".TP\n.B SHOP_DATABASE_URL\n"},
            replace_text("SHOP_DATABASE_URL", "SHOP_DSN", SETTINGS),
            "Set `SHOP_DATABASE_URL`.",
            {1: ("SHOP_DATABASE_URL", "SHOP_DSN")},
        )
        for path in ("src/shop/man/shopctl.1", "shop.conf.5.in", "shop.texi")
    ),
    make_case(
        "script-with-version-suffix",
        {**PYTHON, "bin/run-python3.9": 'connect "$SHOP_DATABASE_URL"\n'},
        replace_text("SHOP_DATABASE_URL", "SHOP_DSN", SETTINGS),
        "Set `SHOP_DATABASE_URL`.",
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_fix_edits_only_the_broken_reference(tmp_path, case):
    assert_case(tmp_path, case)


@pytest.mark.parametrize("scope", [{"base": "HEAD~1"}, {"all": True}], ids=["base", "all"])
@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("style/line_length", "100 characters max", [("100", "120")]),
        ("stack/python_version", "3.10+", [("3.10", "3.12")]),
        ("style/function_size", "100 statements max", []),
        ("style/line_length", "Follow ruff.\n\nFunctions have at most 100 statements.", []),
    ],
)
def test_a_memory_key_is_the_context_of_its_value(tmp_path, scope, key, value, expected):
    files = {
        "ruff.toml": "line-length = 100\n",
        "kb/kb.yaml": "format: 1\n",
        f"kb/{key}.md": f"{value}\n",
    }
    create_repository(tmp_path, {**PYTHON, **files})
    commit_changes(tmp_path, RAISE_PYTHON, replace_text("100", "120", "ruff.toml"))
    findings = get_drift_findings(check_repository(tmp_path, **scope))
    assert [(x.replacement.old, x.replacement.new) for x in findings] == expected
