import pytest

from keybook import KnowledgeBase
from keybook.model.errors import InvalidInputError
from tests.git.tools import get_git_status, list_commit_files
from tests.support import get_value, make_repository, run_git, write_file

pytestmark = pytest.mark.usefixtures("side")


def init_store(path, **options):
    with KnowledgeBase.init(path, **options) as kb:
        return kb.initialized


def test_init_is_one_commit_and_then_changes_nothing(repo):
    (repo / "src").mkdir()
    first, second = init_store(repo / "src", commit="auto"), init_store(repo)
    assert (first.root, first.project, first.mode) == (str(repo / "kb"), "shop", "auto")
    assert (second.action, second.commit) == ("unchanged", None)
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/.gitignore", "kb/kb.yaml"], "")


def test_the_default_is_stage_only_beside_other_tracked_files(repo, tmp_path):
    result = init_store(repo)
    assert (result.mode, result.staged, result.commit) == ("stage", True, None)
    assert get_git_status(repo) == "A  kb/.gitignore\nA  kb/kb.yaml"
    assert init_store(tmp_path / "notes").mode == "auto"
    assert init_store(make_repository(tmp_path / "personal"), alone=True).mode == "auto"


def test_an_existing_store_without_a_mode_stays_auto(repo):
    write_file(repo / "kb/kb.yaml", "format: 1\nproject: shop\n")
    assert init_store(repo).mode == "auto"
    assert init_store(repo, commit="stage").staged


def test_changing_to_stage_restores_the_users_ignore_rules(repo):
    write_file(repo / ".gitignore", "private/\n")
    write_file(repo / "kb/private/pay.md", "By hand\n")
    init_store(repo, commit="manual", adopt=True)
    init_store(repo, commit="stage")
    assert run_git(repo, "check-ignore", "kb/private/pay.md")


def test_init_changes_the_mode_and_keeps_comments(repo):
    write_file(repo / "kb/kb.yaml", "# Ours\nformat: 1\nproject: shop\n")
    assert init_store(repo, commit="manual").mode == "manual"
    assert (repo / "kb/kb.yaml").read_text().startswith("# Ours\n")


def test_init_creates_a_missing_repository(tmp_path):
    result = init_store(tmp_path / "My Notes")
    assert result.project == "my_notes"
    assert result.commit == run_git(tmp_path / "My Notes", "rev-parse", "main")


def test_custom_directory(repo):
    init_store(repo, dir="docs/memory", commit="auto")
    assert list_commit_files(repo) == [".kb", "docs/memory/.gitignore", "docs/memory/kb.yaml"]
    with KnowledgeBase.open(repo) as kb:
        kb.set("a", "one")
    assert (list_commit_files(repo), get_git_status(repo)) == (["docs/memory/a.md"], "")
    assert init_store(repo).action == "unchanged"
    with pytest.raises(InvalidInputError, match="already"):
        init_store(repo, dir="second")


@pytest.mark.parametrize("directory", ["..", ".", ".git/x", "app.py", "app.py/x", "a\nb"])
def test_invalid_directory_is_rejected(repo, directory):
    with pytest.raises(InvalidInputError):
        init_store(repo, dir=directory)
    assert sorted(path.name for path in repo.iterdir()) == [".git", "app.py"]


def test_non_empty_directory_requires_adopt(repo):
    write_file(repo / "kb/Old Note.md", "Kept\n")
    write_file(repo / "kb/.gitignore", "*.tmp\n/.local/")
    with pytest.raises(InvalidInputError, match="is not empty"):
        init_store(repo)
    with KnowledgeBase.init(repo, adopt=True, commit="auto") as kb:
        assert get_value(kb, "old_note") == "Kept"
        assert kb.doctor().ok
    assert (repo / "kb/.gitignore").read_text().startswith("*.tmp\n")
    assert get_git_status(repo) == '?? "kb/Old Note.md"'


def test_new_directory_gets_its_own_repository(kb, repo):
    for _ in range(2):
        with KnowledgeBase.init(repo / "scratch") as scratch:
            assert scratch.root == repo / "scratch/kb"
