import pytest

from keybook.model.errors import InvalidInputError

pytestmark = pytest.mark.usefixtures("side")


def list_changes(result):
    return [(change.key, change.old, change.new) for change in result.changes]


def test_diff_compares_revisions(kb, repo):
    kb.set_many({"a": "one", "b": "two"})
    kb.set("a", "three")
    (repo / "kb/b.md").unlink()
    assert list_changes(kb.diff()) == [("b", "two", None)]
    assert list_changes(kb.diff("HEAD~1")) == [("a", "one", "three"), ("b", "two", None)]
    for revisions in (["HEAD~1", "HEAD"], ["HEAD~1..HEAD"], ["HEAD~1.."]):
        assert list_changes(kb.diff(*revisions)) == [("a", "one", "three")]
    assert list_changes(kb.diff("1999-01-01")) == [("a", None, "three")]
    with pytest.raises(InvalidInputError):
        kb.diff("--output=x")


def test_diff_names_other_projects(kb):
    kb.in_project("web").set("a", "one")
    assert (kb.diff("HEAD~1").changes, kb.diff("HEAD~1").other_projects) == ((), ("web",))
    assert list_changes(kb.diff("HEAD~1", all_projects=True)) == [("project.web.a", None, "one")]
