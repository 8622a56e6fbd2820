import pytest

from keybook import KnowledgeBase
from keybook.model.errors import GitError, InvalidInputError
from tests.git.tools import get_git_status, list_commit_files, posix_only
from tests.support import run_git, write_file

pytestmark = pytest.mark.usefixtures("side")


def test_commit_includes_only_the_store(kb, repo):
    kb.set("gone", "soon")
    (repo / "kb/gone.md").unlink()
    write_file(repo / "kb/hand.md", "By hand\n")
    write_file(repo / "app.py", "staged\n")
    run_git(repo, "add", "app.py")
    assert kb.commit(why="Tidy").keys == ("gone", "hand")
    assert (list_commit_files(repo), get_git_status(repo)) == (
        ["kb/gone.md", "kb/hand.md"],
        "M  app.py",
    )
    assert kb.commit().action == "unchanged"
    run_git(repo, "checkout", "-q", "--detach")
    with pytest.raises(GitError, match="detached"):
        kb.commit()


def test_commit_and_snapshot_reject_a_credential(kb, repo):
    write_file(repo / "kb/db.md", "postgres://app:" + "x7Kq92LmZp4w@db.internal/shop\n")
    objects = run_git(repo, "count-objects")
    for operation in (kb.commit, lambda: kb.snapshot("now")):
        with pytest.raises(InvalidInputError):
            operation()
    assert run_git(repo, "count-objects") == objects


def test_commit_ignores_a_directory_named_like_the_pointer_file(kb, repo):
    write_file(repo / ".kb/notes.txt", "Another tool's\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Notes")
    assert kb.commit().commit is None
    assert get_git_status(repo) == ""


def test_commit_ignores_the_pointer_file_of_another_store(repo):
    write_file(repo / "web/kb/kb.yaml", "format: 1\nproject: web\n")
    write_file(repo / ".kb", "docs\n")
    with KnowledgeBase.open(repo / "web") as kb:
        kb.commit()
    assert list_commit_files(repo) == ["web/kb/kb.yaml"]


@posix_only
@pytest.mark.parametrize(("link", "target"), [("kb/db/a.md", "out/a.md"), ("kb/db", "out")])
def test_commit_does_not_follow_symlinks(kb, repo, tmp_path, link, target):
    kb.set("db.a", "one")
    write_file(tmp_path / "out/a.md", "private\n")
    (repo / link).rename(tmp_path / "old")
    (repo / link).symlink_to(tmp_path / target)
    kb.commit()
    assert "private" not in run_git(repo, "log", "-p")


@pytest.mark.parametrize(
    ("name", "text"),
    [("db.md", "---\n# {}\n---\nOne\n"), ("DB.md", "{}\n"), ("!!.md", "{}\n")],
    ids=["in a comment", "sharing its key", "with no key"],
)
def test_commit_scans_every_file_for_credentials(kb, name, text):
    kb.set("db", "One")
    write_file(kb.root / name, text.format("postgres://app:" + "x7Kq92LmZp4w@db.internal/shop"))
    with pytest.raises(InvalidInputError, match=f"kb/{name} holds"):
        kb.commit()
    assert kb.commit(allow_secret=True).commit
