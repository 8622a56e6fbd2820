"""Sub-projects and their isolation from each other."""

import pytest

from keybook import InvalidInputError, KnowledgeBase, NotFoundError
from tests.support import clone_repository, get_value, run_git


def count_memories_by_project(kb):
    return {project.id: project.memories for project in kb.projects().projects}


def test_first_write_creates_a_project_with_a_notice(kb):
    result = kb.in_project("My-App").set("database", "Postgres")
    assert result.key == "project.my_app.database"
    assert "Made the project my_app" in result.notices[0]
    assert (kb.root / "project/my_app/kb.yaml").exists()
    app = kb.in_project("my_app")
    assert not app.set("project.my_app.cache", "Redis").notices
    assert get_value(app, "database") == get_value(kb, "project.my_app.database") == "Postgres"
    assert kb.in_project("Shop").set("web", "Flask").key == "web"
    assert count_memories_by_project(kb) == {"shop": 1, "my_app": 2}


def test_reads_are_scoped_to_one_project_by_default(kb):
    app = kb.in_project("app")
    kb.set("stack.web", "Flask framework")
    assert not app.set("stack.web", "Rails framework").findings
    for store, key in ((kb, "stack.web"), (app, "project.app.stack.web")):
        assert list(store.list().keys) == [key]
        assert [hit.key for hit in store.search("framework").results] == [key]
        assert [version.key for version in store.history().versions] == [key]
        assert len(store.list(all_projects=True).keys) == 2
    with pytest.raises(NotFoundError, match="Other projects: app"):
        kb.get("missing")


def test_an_ordinary_key_is_never_turned_into_a_project(kb):
    kb.set("project.goals.mvp", "Ship in May")
    goals = kb.in_project("goals")
    with pytest.raises(InvalidInputError, match="goals already contains memories"):
        goals.set("other", "text")
    with pytest.raises(NotFoundError):
        goals.delete("mvp", purge=True)
    with pytest.raises(NotFoundError):
        kb.delete_project("goals")
    assert count_memories_by_project(kb) == {"shop": 1}


def test_deleting_a_subtree_keeps_nested_projects(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    app = kb.in_project("app")
    app.set_many({"db": "Postgres", "cache": "Redis"})
    app.delete("cache")
    kb.set("project.goals", "Ship in May")
    assert kb.delete("project", recursive=True, purge=True).keys == ("project.goals",)
    app.restore("cache")
    assert count_memories_by_project(kb) == {"shop": 0, "app": 2}


@pytest.mark.parametrize("where", ["here", "uncommitted", "clone"])
def test_deleted_project_is_restored_as_a_project(kb, repo, tmp_path, where):
    kb.in_project("app").set_many({"db": "Postgres", "cache": "Redis"})
    with pytest.raises(InvalidInputError, match="own project"):
        kb.delete_project("Shop")
    run_git(repo, "config", "kb.commit", "manual" if where == "uncommitted" else "auto")
    assert len(kb.delete_project("App").keys) == 2
    assert count_memories_by_project(kb) == {"shop": 0}
    with KnowledgeBase.open(
        clone_repository(repo, tmp_path / "mate") if where == "clone" else repo
    ) as store:
        store.restore("project.app", recursive=True)
        assert count_memories_by_project(store) == {"shop": 0, "app": 2}
