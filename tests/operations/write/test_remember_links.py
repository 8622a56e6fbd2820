"""Relative links of remembered and imported files lead to the same file from their memories."""

import pytest

from tests.support import get_value, run_git, write_file

GUIDE = """# Guide
## Setup
Read the [overview](README.md#install) before you start.
Then follow the [design](./docs/design.md) closely.
A [draft](missing.txt) and `[code](README.md)` stay as they are.
"""


@pytest.fixture(autouse=True)
def _write_link_targets(repo):
    for name in ("README.md", "docs/design.md", "docs/layout.md", "web/notes.md"):
        write_file(repo / name, "Text.\n")


def import_guide(kb, repo, text=GUIDE, name="AGENTS.md"):
    write_file(repo / name, text)
    return kb.import_()


def list_broken_links(kb):
    return [f.message for f in kb.check(all=True).findings if f.rule == "broken-link"]


def test_links_are_rebased_and_a_repeated_import_changes_nothing(kb, repo):
    import_guide(kb, repo)
    assert get_value(kb, "setup").split("\n") == [
        "Read the [overview](../README.md#install) before you start.",
        "Then follow the [design](../docs/design.md) closely.",
        "A [draft](missing.txt) and `[code](README.md)` stay as they are.",
    ]
    assert not list_broken_links(kb)
    result = kb.import_()
    assert (result.commit, result.notices) == (None, ())


def test_nested_file_links_from_its_directory_or_the_root(kb, repo):
    text = (
        "## Build\nSee the [notes](notes.md), [design](../docs/design.md).\nAlso [it](README.md).\n"
    )
    import_guide(kb, repo, text, "web/AGENTS.md")
    assert get_value(kb, "web.build") == (
        "See the [notes](../../web/notes.md), [design](../../docs/design.md).\n"
        "Also [it](../../README.md)."
    )
    result = kb.import_()
    assert (result.commit, result.notices) == (None, ())


def test_edited_link_merges_into_a_moved_and_corrected_memory(kb, repo):
    import_guide(kb, repo)
    kb.move("setup", "guides.local.setup")
    result = kb.import_()
    assert (result.commit, result.notices) == (None, ())
    kb.replace("guides.local.setup", "before you start", "first")
    import_guide(kb, repo, GUIDE.replace("design.md", "layout.md"))
    (memory,) = kb.get(full=True).memories
    assert memory.value.split("\n")[:2] == [
        "Read the [overview](../../../README.md#install) first.",
        "Then follow the [design](../../../docs/layout.md) closely.",
    ]


def test_equal_section_of_another_file_is_stored_once(kb, repo):
    write_file(repo / "CLAUDE.md", f"{GUIDE}## Style\nUse short functions everywhere.\n")
    import_guide(kb, repo)
    assert [memory.key for memory in kb.get(full=True).memories] == ["setup", "style"]


def test_links_that_were_stored_unchanged_are_not_broken(kb, repo):
    value = GUIDE.partition("## Setup\n")[2]
    write_file(kb.root / "setup.md", f"---\nsource: AGENTS.md\n---\n{value}")
    write_file(kb.root / "web/a.md", "---\nsource: web/AGENTS.md\n---\n[a](notes.md) [b](no.md)\n")
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "kb: remember 2 memories")
    assert list_broken_links(kb) == ["web.a links to [b](no.md), which does not exist"]
    assert import_guide(kb, repo).commit is None


def test_imported_directory_keeps_links_to_other_files(kb, repo):
    write_file(repo / "docs/design.md", "See [a](../README.md), [b](layout.md), [c](../app.py).\n")
    kb.import_(repo / "docs", under="ref.docs")
    expected = "See [a](../../../README.md), [b](layout.md), [c](../../../app.py)."
    assert get_value(kb, "ref.docs.design") == expected
    assert kb.import_(repo / "docs", under="ref.docs").commit is None
