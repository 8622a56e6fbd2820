import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.text.line_merge import hash_lines, merge_lines
from tests.support import get_value, run_git, write_file

GUIDE = """# Service
## Web
- Port: 80
- Host: alpha
- Proxy: Caddy
- Workers: 4
## Deploy
Build the image first.
Push it to the registry.
Restart the pods last.
"""
STEPS = GUIDE.partition("## Deploy\n")[2].strip()


def get_stored_values(kb):
    return {memory.key: memory.value for memory in kb.get(full=True).memories}


@pytest.fixture
def remember_file(kb, repo):
    def remember(text, name="guide.md"):
        write_file(repo / name, text)
        return kb.remember(text, file=name)

    return remember


def write_legacy_memories(kb, repo):
    """Commit the files that the first release wrote for `GUIDE`."""
    header = "---\nsource: guide.md\n"
    for name, value in (("port", 80), ("host", "alpha"), ("proxy", "Caddy"), ("workers", 4)):
        write_file(repo / f"kb/web/{name}.md", f"{header}---\n{value}\n")
    text = f"{header}document: Service <guide.md>\n---\n# Service\n\n{STEPS}\n"
    write_file(repo / "kb/deploy.md", text)
    run_git(repo, "add", "kb")
    run_git(repo, "commit", "-m", "kb: remember 5 memories")


@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize("name", ["guide.md", "manual.md"])
def test_only_the_edited_lines_change(kb, repo, remember_file, is_legacy, name):
    write_legacy_memories(kb, repo) if is_legacy else remember_file(GUIDE)
    root = "" if is_legacy else "service."
    kb.set(f"{root}web.port", "443")
    kb.delete(f"{root}web.host")
    kb.move(f"{root}web.proxy", "edge.proxy")
    kb.replace(f"{root}deploy", "image", "chart")
    (repo / "guide.md").unlink(missing_ok=True)
    text = GUIDE.replace("Caddy", "Envoy").replace("pods", "nodes")
    remember_file(text, name)
    assert get_stored_values(kb) == {
        f"{root}web.port": "443",
        f"{root}web.workers": "4",
        "edge.proxy": "Envoy",
        f"{root}deploy": STEPS.replace("image", "chart").replace("pods", "nodes"),
    }
    assert remember_file(text, name).commit is None


def test_unchanged_legacy_file_changes_nothing(kb, repo, remember_file):
    write_legacy_memories(kb, repo)
    result = remember_file(GUIDE)
    assert (result.commit, result.notices) == (None, ())


@pytest.mark.parametrize("keeps_file", [False, True])
def test_edits_of_one_line_are_a_finding_until_resolved(kb, remember_file, keeps_file):
    remember_file(GUIDE)
    kb.set("service.web.port", "443")
    text = GUIDE.replace("80", "8080")
    (finding,) = (each for each in remember_file(text).findings if each.confidence == "likely")
    assert get_value(kb, "service.web.port") == "443"
    kb.resolve(finding.id, keep=sorted(finding.keys)[keeps_file])
    assert remember_file(text).commit is None
    assert get_value(kb, "service.web.port") == ("8080" if keeps_file else "443")


def test_legacy_fact_that_is_now_section_text_is_not_duplicated(kb, repo, remember_file):
    write_file(repo / "kb/layout/src_a_py.md", "---\nsource: guide.md\n---\nthe parser\n")
    run_git(repo, "add", "kb")
    run_git(repo, "commit", "-m", "kb: remember layout.src_a_py")
    result = remember_file("## Layout\n- `src/a.py`: the parser\n")
    assert (result.commit, result.notices) == (None, ())


def test_removed_line_is_reported_and_stays(kb, remember_file):
    remember_file(GUIDE)
    (notice,) = remember_file(GUIDE.replace("- Host: alpha\n", "")).notices
    assert "removed from guide.md: service.web.host" in notice
    assert get_value(kb, "service.web.host") == "alpha"


def test_edited_title_duplicates_nothing(kb, remember_file):
    remember_file(GUIDE)
    assert remember_file(GUIDE.replace("# Service", "# Gateway")).commit is None


def test_unpinned_rule_stays_unpinned(kb):
    text = "---\nalwaysApply: true\n---\nNever use pip."
    kb.remember(text, file=".cursor/rules/python.mdc")
    kb.set("python", pinned=False)
    kb.remember(f"{text}\nUse uv.", file=".cursor/rules/python.mdc")
    assert not kb.get("python").memories[0].pinned


EDITS = st.lists(st.sampled_from(["keep", "delete", "replace", "insert"]), min_size=4, max_size=4)


def apply_edits(name, edits):
    lines = []
    for index, edit in enumerate(edits):
        lines += [f"new {name}{index}"] * (edit in ("replace", "insert"))
        lines += [f"{name}{index}"] * (edit in ("keep", "insert"))
    return lines


@settings(derandomize=True, deadline=None)
@given(EDITS, EDITS)
def test_edits_of_separate_lines_merge_in_either_order(first_edits, second_edits):
    first, second = apply_edits("a", ["keep"] * 4), apply_edits("b", ["keep"] * 4)
    new_first, new_second = apply_edits("a", first_edits), apply_edits("b", second_edits)
    base, ours, theirs, expected = (
        "\n".join([*head, "middle", *tail])
        for head, tail in (
            (first, second),
            (new_first, second),
            (first, new_second),
            (new_first, new_second),
        )
    )
    assert merge_lines(hash_lines(base), ours, theirs) == expected
    assert merge_lines(hash_lines(base), theirs, ours) == expected


@pytest.mark.parametrize("origin", ["set", "earlier import", "same import"])
def test_always_on_rule_pins_its_duplicate_until_unpinned(kb, repo, origin):
    if origin == "set":
        kb.set("python", "Never use pip.")
    else:
        write_file(repo / "AGENTS.md", "## Python\nNever use pip.\n## Web\nUse Caddy.\n")
    if origin == "earlier import":
        kb.import_()
    write_file(repo / ".cursor/rules/python.mdc", "---\nalwaysApply: true\n---\nNever use pip.\n")
    kb.import_()
    assert [m.key for m in kb.get(full=True).memories if m.pinned] == ["python"]
    assert list(get_stored_values(kb).values()).count("Never use pip.") == 1
    assert kb.import_().commit is None
    kb.set("python", pinned=False)
    assert kb.import_().commit is None
