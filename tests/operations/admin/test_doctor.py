import pytest

from tests.support import get_value, run_git, write_file

pytestmark = pytest.mark.usefixtures("side")


def get_failed_checks(kb):
    return {check.name: check.detail for check in kb.doctor().checks if not check.ok}


def test_manual_mode_passes(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    assert kb.doctor().ok


def test_recommendation_is_not_a_failure(shell, repo):
    result = shell("doctor")
    assert result.code == 0 and "kb init --commit stage" in result.out
    shell("init", "--commit", "stage")
    run_git(repo, "switch", "-q", "--detach")
    result = shell("doctor")
    assert result.code == 0 and "recommended" not in result.out
    write_file(repo / ".git/index.lock", "")
    assert shell("doctor").code == 1


def test_doctor_reports_each_failure(kb, repo, monkeypatch):
    monkeypatch.delenv("EMAIL", raising=False)
    run_git(repo, "config", "--remove-section", "user")
    write_file(repo / "kb/bad.md", b"\xff\xfe\0")
    write_file(repo / ".git/index.lock", "")
    (repo / "kb/.gitignore").unlink()
    failures = get_failed_checks(kb)
    assert set(failures) == {"files", ".gitignore", "commits", "author"}
    assert "bad.md" in failures["files"] and "index.lock" in failures["commits"]
    assert (repo / ".git/index.lock").exists()


def test_doctor_without_a_repository(kb, repo):
    (repo / ".git").rename(repo / "was-git")
    with type(kb).open(repo) as store:
        assert set(get_failed_checks(store)) == {"git"}


def test_index_is_rebuilt_from_the_files(kb):
    kb.set_many({"a": "one", "b": "two"})
    assert kb.index().memories == 2
    assert get_value(kb, "a") == "one"


def test_doctor_reports_an_unknown_setting(kb):
    with (kb.root / "kb.yaml").open("a") as settings:
        settings.write("comit: manual\n")
    (failure,) = (check for check in kb.doctor().checks if not check.ok)
    assert failure.detail.startswith("comit in kb.yaml")
