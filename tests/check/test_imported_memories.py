"""Memories that were imported from an instruction file, next to that file."""

import pytest

from keybook.setup.runner import run_setup
from tests.support import run_git, write_file

RULES = """---
alwaysApply: true
---
## Coding

- Keep each file focused on one responsibility
- Provide unit tests for new features
- Edit `src/first.py` with care
- Review `src/second.py` twice

## Commits

- Scope: the affected area
"""


def commit_all(repo):
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-m", "Change")


@pytest.fixture
def rules_file(kb, repo):
    write_file(repo / "rules/base.md", RULES)
    write_file(repo / "src/first.py", "first = 1\n")
    write_file(repo / "src/second.py", "second = 2\n")
    (repo / "AGENTS.md").symlink_to("rules/base.md")
    kb.import_()
    run_setup(str(repo), "agents")
    commit_all(repo)
    return repo / "rules/base.md"


def test_the_block_repeats_only_a_memory_that_was_corrected(kb, rules_file):
    assert "Standing rules" not in rules_file.read_text() and not kb.check(all=True).findings
    (written,) = [each for each in kb.import_().writes if each.key.endswith("scope")]
    kb.set(written.key, "the name of the package")
    assert kb.check(all=True, fix=True).passed
    assert f"rules\n\n- `{written.key}`: the name of the package\n<!--" in rules_file.read_text()


@pytest.mark.parametrize("options", [{"all": True}, {"base": "HEAD"}])
@pytest.mark.parametrize(
    ("old", "new"), [("Provide unit", "Do not write unit"), ("the affected area", "a ticket")]
)
def test_a_changed_line_outdates_its_memory(kb, repo, rules_file, options, old, new):
    rules_file.write_text(rules_file.read_text().replace(old, new))
    (finding,) = kb.check(**options).findings
    assert (finding.rule, finding.confidence) == ("drift", "possible")
    assert "out of date" in finding.message and old in finding.places[0].text
    assert finding.fix.startswith("kb remember --file rules/base.md, or ")
    kb.remember_many([(rules_file.read_text(), str(rules_file))])
    assert kb.check(all=True).findings == ()


def test_findings_on_a_line_and_its_imported_copy_are_adjacent(kb, repo, rules_file):
    run_git(repo, "mv", "src", "lib")
    commit_all(repo)
    places = [finding.places[0] for finding in kb.check(all=True).findings]
    assert len(places) == 4 and [p.text for p in places[::2]] == [p.text for p in places[1::2]]
    assert kb.check(all=True, fix=True).findings == ()
    assert "Standing rules" not in rules_file.read_text()
