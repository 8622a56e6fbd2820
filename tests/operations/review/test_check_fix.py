from keybook import Finding, Place, Replacement, check_repository
from keybook.operations.review.check_fix import apply_replacements
from tests.drift_support import FIXED_LINE, LINE, add_code, commit_all, commit_rename_on_branch
from tests.support import get_value, run_git


def make_finding(old, new, *columns, line=1):
    place = Place("", "AGENTS.md", line, "", columns=columns)
    return Finding(old, "drift", "likely", (), "", (place,), "", replacement=Replacement(old, new))


def test_replacements_are_verified_and_do_not_overlap():
    findings = [
        make_finding("a", "x", 0),
        make_finding("a/b", "long/path", 0, 4),
        make_finding("c", "", 8),
        make_finding("missing", "y", 2),
        make_finding("a", "z", 0, line=9),
    ]
    fix = apply_replacements("AGENTS.md", b"a/b a/b c!", findings)
    assert (fix.new, fix.findings) == (b"long/path long/path !", findings[1:3])


def test_no_other_byte_changes(repo):
    template = b"\xef\xbb\xbf%b\r\n\r\n\xe2\x82 caf\xc3\xa9\x0c. %b\nEnd"
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    add_code(repo, template % ((LINE.encode(),) * 2))
    commit_rename_on_branch(repo)
    (repo / "AGENTS.md").chmod(0o750)
    result = check_repository(repo, "main", fix=True)
    assert (result.passed, len(result.fixed)) == (True, 2)
    assert result.diff.startswith(f"--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1 +1 @@\n-{LINE}\n+")
    assert (repo / "AGENTS.md").read_bytes() == template % ((FIXED_LINE.encode(),) * 2)
    assert (repo / "AGENTS.md").stat().st_mode & 0o777 == 0o750
    assert (repo / "CLAUDE.md").is_symlink()


def test_file_is_replaced_atomically_unless_it_has_hard_links(repo, tmp_path):
    add_code(repo, LINE)
    commit_rename_on_branch(repo)
    with (repo / "AGENTS.md").open() as reader:
        check_repository(repo, "main", fix=True)
        assert (reader.read(), (repo / "AGENTS.md").read_text()) == (LINE, FIXED_LINE)
    (repo / "AGENTS.md").write_text(LINE)
    (tmp_path / "link.md").hardlink_to(repo / "AGENTS.md")
    check_repository(repo, "main", fix=True)
    assert (tmp_path / "link.md").read_text() == FIXED_LINE


def test_memories_are_one_write_and_the_base_does_not_move(kb, repo):
    add_code(repo, "Tokens are signed in `src/auth/tokens.py`.\n")
    kb.set_many({"auth.module": LINE, "onboarding": f"Read the guide.\n\n{LINE}"}, why="Layout")
    run_git(repo, "rm", "-q", "src/auth/tokens.py")
    run_git(repo, "mv", "src/auth/session.py", "src/auth/login.py")
    commit_all(repo)
    head = run_git(repo, "rev-parse", "HEAD")
    result = kb.check("HEAD~1", fix=True)
    assert run_git(repo, "rev-parse", "HEAD~1") == head
    assert get_value(kb, "auth.module") == FIXED_LINE
    assert get_value(kb, "onboarding") == f"Read the guide.\n\n{FIXED_LINE}"
    assert [f.places[0].path for f in result.findings if f.rule == "drift"] == ["AGENTS.md"]
    assert result.exit_code == 1
