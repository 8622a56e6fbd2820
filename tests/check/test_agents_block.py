"""kb's block in AGENTS.md: what `kb setup` writes, and what `kb check` reports and repairs."""

import random

import pytest

from keybook import KnowledgeBase
from keybook.check.documents.agents_block import INSTRUCTIONS, render_block_body
from keybook.model.document import render_document
from keybook.model.marked_blocks import find_block_span, render_marked_block
from keybook.model.token_count import count_tokens
from keybook.setup.runner import run_setup
from keybook.store.index.full_text import Index
from tests.support import run_git, write_file


def set_up_block(directory):
    return run_setup(str(directory), "agents").changes[0].action


def test_instructions_are_under_300_tokens():
    assert count_tokens(render_marked_block(INSTRUCTIONS)) < 300


def test_setup_writes_the_live_pinned_memories(kb, repo):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    kb.set("tools.python", "Never use pip", pinned=True, importance=0.9)
    kb.set("ci.access", f"Use\n{token}", pinned=True, allow_secret=True)
    kb.set("paused", "Paused rule", pinned=True, status="paused")
    kb.set("plain", "Ordinary fact")
    set_up_block(repo)
    text = (repo / "AGENTS.md").read_text()
    assert "\n\n- `tools.python`: Never use pip\n- `ci.access`:\n  > Use\n" in text
    assert not any(part in text for part in (token, "Paused rule", "Ordinary fact"))
    assert [f for f in kb.check(all=True).findings if f.rule != "secret"] == []


@pytest.mark.parametrize(
    ("change", "description"),
    [
        (lambda kb: kb.set("added", "Write tests", pinned=True), "added is missing"),
        (lambda kb: kb.set("rule", "Never use conda"), "rule differs"),
        (lambda kb: kb.set("rule", pinned=False), "rule is not pinned"),
        (lambda kb: kb.delete("rule"), "rule is not pinned"),
    ],
)
@pytest.mark.parametrize("options", [{"all": True}, {"base": "HEAD"}])
def test_an_outdated_block_is_drift_that_fix_repairs(kb, repo, change, description, options):
    kb.set("rule", "Never use pip", pinned=True)
    set_up_block(repo)
    reported = change(kb).findings
    (finding,) = kb.check(**options).findings
    assert (finding.rule, finding.confidence) == ("drift", "likely")
    assert finding.message.endswith(description) and finding.id in {f.id for f in reported}
    assert kb.set("unrelated", "The port is 80").findings == ()
    result = kb.check(fix=True, **options)
    assert ([f.id for f in result.fixed], result.findings) == ([finding.id], ())
    assert kb.check(**options).findings == () and set_up_block(repo) == "unchanged"


def test_fix_preserves_the_other_bytes_and_a_symlink(kb, repo):
    block = render_marked_block(INSTRUCTIONS).replace("\n", "\r\n").encode()
    (repo / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf" + block + b"\r\nOurs \xff")
    (repo / "AGENTS.md").symlink_to("CLAUDE.md")
    kb.set("rule", "Never use pip", pinned=True)
    assert kb.check(all=True, fix=True).passed and (repo / "AGENTS.md").is_symlink()
    entry = b"\r\n\r\n### Standing rules\r\n\r\n- `rule`: Never use pip\r\n<!-- kb:end"
    expected = b"\xef\xbb\xbf" + block.replace(b"\r\n<!-- kb:end", entry) + b"\r\nOurs \xff"
    assert (repo / "CLAUDE.md").read_bytes() == expected


def test_a_link_to_outside_the_repository_is_not_rewritten(kb, repo, tmp_path):
    write_file(tmp_path / "outside.md", render_marked_block(INSTRUCTIONS))
    (repo / "AGENTS.md").symlink_to(tmp_path / "outside.md")
    kb.set("rule", "Never use pip", pinned=True)
    assert kb.check(all=True, fix=True).fixed == ()
    assert "pip" not in (tmp_path / "outside.md").read_text()


def test_a_broken_reference_is_reported_once_and_fixed_in_both_files(kb, repo):
    kb.set("entry", "The server starts in `app.py`", pinned=True)
    set_up_block(repo)
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Add the block")
    run_git(repo, "mv", "app.py", "server.py")
    assert [finding.keys for finding in kb.check(base="HEAD").findings] == [("entry",)]
    assert kb.check(base="HEAD", fix=True).findings == ()
    assert "starts in `server.py`" in (repo / "AGENTS.md").read_text()


def test_the_instructions_of_another_version_do_not_fail_the_check(kb, repo):
    write_file(repo / "AGENTS.md", render_marked_block("## Project memory (kb)\n\nEarlier text"))
    result = kb.check(all=True)
    assert result.passed and [finding.fix for finding in result.findings] == ["kb setup agents"]


def test_no_finding_without_a_block_or_when_accepted(kb, repo):
    write_file(repo / "AGENTS.md", "# Ours\n")
    kb.set("rule", "Never use pip", pinned=True)
    assert kb.check(all=True).findings == ()
    set_up_block(repo)
    kb.set("rule", "Never use conda")
    kb.resolve(kb.check(all=True).findings[0].id, accept=True, why="Intended")
    result = kb.check(all=True, fix=True)
    assert (result.findings, result.fixed) == ((), ())


def test_a_nested_store_checks_its_own_block(kb, repo):
    set_up_block(repo)
    write_file(repo / "service/kb/kb.yaml", (repo / "kb/kb.yaml").read_text())
    set_up_block(repo / "service")
    with KnowledgeBase.open(repo / "service") as nested:
        nested.set("rule", "Never use pip", pinned=True)
        (finding,) = nested.check(all=True, fix=True).fixed
    assert finding.places[0].path == "service/AGENTS.md"
    assert "pip" not in (repo / "AGENTS.md").read_text()


def test_no_value_ends_the_block():
    fragments = ["<!-- kb:end -->", "<!-- kb:begin -->", "```", "~~~", "<!--", "-->", "text", " "]
    fragments += ["\n", "\n", "\r", "\x0c", "\x85", "\u2028", "### Standing rules", "- `a`: b"]
    generator = random.Random(1)
    for _ in range(200):
        value = "".join(generator.choices(fragments, k=generator.randint(1, 10)))
        index = Index.from_files({"a.md": render_document(value, "pinned: true\n")}, "english")
        block = render_marked_block(render_block_body(index))
        assert "- `a`:" in block and block.count("<!-- kb:") == 2
        assert find_block_span(f"{block}\nOurs\n") == (0, len(block))


@pytest.mark.parametrize(
    ("value", "text", "is_repeated"),
    [
        ("Never use pip", "# Rules\n\n- Never use pip.\n", False),
        ("Never use pip here.", "Be brief. Never use\npip here. Use uv.\n", False),
        ("- Write a test\n- Run the linter", "* Write a test\n* Run the linter\n", False),
        ("use pip here", "Never use pip here\n", True),
        ("Never use pip", "Never use pip in CI\n", True),
        ("Never use pip", "<!--\nNever use pip\n-->\n", True),
        ("Python", "## Unsupported\n\n- Python\n", True),
    ],
)
def test_the_block_omits_a_pinned_memory_that_the_file_states(kb, repo, value, text, is_repeated):
    write_file(repo / "AGENTS.md", text)
    kb.set("rule", value, pinned=True)
    set_up_block(repo)
    assert ("- `rule`:" in (repo / "AGENTS.md").read_text()) == is_repeated
    assert [f for f in kb.check(all=True).findings if f.rule == "drift"] == []
    assert set_up_block(repo) == "unchanged"


def test_fix_removes_an_entry_that_the_file_now_states(kb, repo):
    kb.set("rule", "Never use pip", pinned=True)
    set_up_block(repo)
    file = repo / "AGENTS.md"
    file.write_text("Never use pip\n\n" + file.read_text())
    (finding,) = kb.check(all=True, fix=True).fixed
    assert finding.message.endswith("rule repeats the file") and file.read_text().count("pip") == 1
