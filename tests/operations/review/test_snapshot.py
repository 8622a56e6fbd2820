import pytest

from keybook.model.errors import InvalidInputError
from tests.git.tools import get_git_status
from tests.support import get_value, run_git, write_file

pytestmark = pytest.mark.usefixtures("side")


def list_changes(result):
    return [(change.key, change.old, change.new) for change in result.changes]


def test_snapshot_includes_uncommitted_memories_and_keeps_head(kb, repo):
    head = kb.set("a", "one").commit
    write_file(repo / "kb/a.md", "two\n")
    assert list_changes(kb.snapshot("before")) == [("a", "one", "two")]
    assert (run_git(repo, "rev-parse", "HEAD"), get_git_status(repo)) == (head, " M kb/a.md")
    kb.set("a", "three")
    assert get_value(kb, "a", at="before") == "two"
    for name in ("before", "main", "a b", "x.lock", "-x"):
        with pytest.raises(InvalidInputError):
            kb.snapshot(name)
