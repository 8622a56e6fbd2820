import pytest

from tests.check.helpers import list_likely
from tests.support import run_git, write_file


def test_changed_or_deleted_about_file_is_drift(kb, repo, side):
    kb.set("app.greeting", "Says hello", about=["*.py"])
    assert kb.check(all=True).findings == ()
    write_file(repo / "app.py", "print('bye')\n")
    for result in (kb.check(base="HEAD"), kb.check(all=True)):
        assert [(f.rule, f.confidence) for f in result.findings] == [("drift", "possible")]
    kb.resolve(result.findings[0].id, accept=True)
    assert kb.check(all=True).findings == ()
    run_git(repo, "rm", "-qf", "app.py")
    assert list_likely(kb.check(base="HEAD").findings) == [("drift", {"app.greeting"})]
    kb.set("app.greeting", "There is no greeting")
    assert kb.check(base="HEAD~1").findings == ()


@pytest.mark.parametrize("is_new_memory", [False, True])
@pytest.mark.parametrize("is_full_check", [False, True])
def test_about_glob_follows_a_rename_before_the_last_edit(kb, repo, is_new_memory, is_full_check):
    write_file(repo / "src/security/scan.py", "PATTERNS = []\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Add the scanner")
    if not is_new_memory:
        kb.set("scan", "Log no secret", about=["src/security/**"])
    base = run_git(repo, "rev-parse", "HEAD")
    run_git(repo, "mv", "src/security", "src/secrets")
    run_git(repo, "commit", "-m", "Rename the scanner")
    kb.set("scan", "Never log a secret", about=["src/security/**", "app.py"])
    result = kb.check(all=True, fix=True) if is_full_check else kb.check(base, fix=True)
    assert (len(result.fixed), result.findings) == (1, ())
    assert kb.get("scan").memories[0].about == ("src/secrets/**", "app.py")
