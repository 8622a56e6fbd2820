"""Table-driven `drift` cases: a project, a change to it, and the expected `likely` lines."""

import pytest

from keybook import check_repository
from tests.drift_support import commit_all
from tests.support import configure_git_identity, run_git, write_file


def move_path(source, destination):
    def apply_change(repo):
        (repo / destination).parent.mkdir(parents=True, exist_ok=True)
        (repo / source).rename(repo / destination)

    return apply_change


def delete_file(path):
    return lambda repo: (repo / path).unlink()


def add_file(path, text):
    return lambda repo: write_file(repo / path, text)


def replace_text(old, new, *paths):
    def apply_change(repo):
        for path in paths:
            content = (repo / path).read_bytes().decode()
            assert old in content, f"{old!r} is not in {path}"
            write_file(repo / path, content.replace(old, new))

    return apply_change


def create_repository(repo, files):
    for path, text in files.items():
        write_file(repo / path, text)
    run_git(repo, "init", "-q", "-b", "main")
    configure_git_identity(repo)
    commit_all(repo, "Add the project")
    return repo


def commit_changes(repo, *changes):
    for apply_change in changes:
        apply_change(repo)
    commit_all(repo)
    return run_git(repo, "rev-parse", "HEAD")


def get_drift_findings(result, confidence="likely"):
    return [f for f in result.findings if (f.rule, f.confidence) == ("drift", confidence)]


def make_case(name, files, changes, text, expected=None, document="AGENTS.md"):
    """`expected` maps each `likely` line number to its `(old, new)` edit, or to None for no edit.

    The edit is compared through the bytes that `fix` writes, so it may span more or less text
    than the finding's `replacement`.
    """
    changes = changes if isinstance(changes, list) else [changes]
    return pytest.param((files, changes, text + "\n", expected or {}, document), id=name)


def assert_case(repo, case):
    files, changes, text, expected, document = case
    create_repository(repo, {**files, document: text})
    commit_changes(repo, *changes)
    findings = get_drift_findings(check_repository(repo, "HEAD~1"))
    actual_lines = sorted({(f.places[0].path, f.places[0].line) for f in findings})
    expected_lines = [(document, number) for number in sorted(expected)]
    details = [(finding.message, finding.replacement) for finding in findings]
    assert actual_lines == expected_lines, f"likely lines are {actual_lines}: {details}"
    if not expected:
        return
    lines = text.split("\n")
    for number, edit in expected.items():
        if edit:
            assert edit[0] in lines[number - 1], f"{edit[0]!r} is not on line {number}"
            lines[number - 1] = lines[number - 1].replace(*edit)
    result = check_repository(repo, "HEAD~1", fix=True)
    fixed_text = (repo / document).read_bytes().decode()
    assert fixed_text == "\n".join(lines), f"fix wrote {fixed_text!r}: {details}"
    remaining_lines = {finding.places[0].line for finding in get_drift_findings(result)}
    assert remaining_lines == {number for number, edit in expected.items() if not edit}
