"""The memories that apply to a path."""

import pytest

from keybook.operations.read.paths import list_memories_for_paths
from tests.support import write_file

PATH = "src/api/login.py"


def list_keys(kb, path):
    return [r.key for r in kb._run_operation(lambda scope: list_memories_for_paths(scope, [path]))]


def test_references_in_the_text(kb, repo):
    write_file(repo / PATH, "")
    covering = [
        "Edit `src/api/login.py` with care",
        "See src/api/login.py:12.",
        "Handlers are in `src/api/`",
        "Handlers are in src/api.",
        "All of `src/` is typed",
        "`login.py` is rate limited",
        "`api/login.py` is rate limited",
        "`src/**/*.py` is typed",
        "`src/api/log*.py` is audited",
        "`src/api/{login,logout}.py` is audited",
        "`src/{api,web}/` is public",
        "See [the handler](../../src/api/login.py)",
    ]
    unrelated = [
        "Edit `src/api/logout.py`",
        "Edit `src/web/login.py`",
        "Edit `src/api/login.pyi`",
        "Edit `old_login.py`",
        "The `api` has a login",
        "See https://example.com/src/api/login.py",
        "`src/**/*.ts` is typed",
    ]
    values = {f"notes.n{number}": text for number, text in enumerate(covering + unrelated)}
    kb.set_many(values)
    assert sorted(values[key] for key in list_keys(kb, PATH)) == sorted(covering)


def test_a_name_that_exists_at_the_root_does_not_match_nested_files(kb):
    kb.set("entry", "`app.py` starts the server")
    assert (list_keys(kb, "app.py"), list_keys(kb, "examples/app.py")) == (["entry"], [])


def test_order_and_scope(kb, repo):
    kb.set("broad", "Typed", about=["src/"])
    kb.set("exact", f"`{PATH}` is rate limited")
    kb.set("important", "Audited", about=["*.py"], importance=0.9)
    kb.set("archived", f"`{PATH}` was slow", status="archived")
    kb.set("sibling", "Other code", about=["src/web/"])
    expected = ["important", "exact", "broad"]
    assert list_keys(kb, PATH) == list_keys(kb, str(repo / PATH)) == expected
    assert list_keys(kb, "src/api") == ["exact", "broad"]
    assert list_keys(kb, str(repo.parent / PATH)) == list_keys(kb, f"../{PATH}") == []
    assert "## About these files\n- important: Audited\n- exact: " in kb.context(paths=[PATH]).text


@pytest.mark.parametrize("about", ["src/*.{ts,tsx}, docs/", '["src/*.{ts,tsx}", docs/]'])
def test_a_comma_in_braces_does_not_split_about(kb, repo, about):
    write_file(repo / "kb/ui.md", f"---\nabout: {about}\n---\nUse hooks\n")
    assert kb.get("ui").memories[0].about == ("src/*.{ts,tsx}", "docs/")
    assert (list_keys(kb, "src/page.tsx"), list_keys(kb, "src/page.js")) == (["ui"], [])
