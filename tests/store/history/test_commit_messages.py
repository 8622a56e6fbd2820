"""Text from users and cloned settings stays inert in commit messages."""

import random
import re

import pytest

from keybook import KnowledgeBase
from keybook.git.escaping import escape_subject, unescape_subject
from keybook.store.history import commit_messages
from tests.support import clone_repository, run_git, write_file

DIRECTIVES = [
    *("[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "[actions skip]", "[skip-ci]"),
    *("***NO_CI***", "skip-checks: true", "Co-authored-by: X <x@example.com>", "\x1b[2J"),
]


@pytest.mark.parametrize("text", DIRECTIVES)
def test_reason_source_and_prefix_are_inert(repo, tmp_path, side, text):
    KnowledgeBase.init(repo, commit="auto").close()
    prefix = text.replace("\x1b", r"\e")
    write_file(repo / "kb/kb.yaml", f'format: 1\nproject: shop\ncommit_prefix: "{prefix}"\n')
    run_git(repo, "commit", "-qam", "Configure")
    reason = f"C:\\x41\n\n{text}"
    with KnowledgeBase.open(repo) as kb:
        kb.set("a", "b", why=reason, source=text)
        kb.delete("a", why=reason)
    assert text not in run_git(repo, "log", "--format=%B") + run_git(repo, "reflog")
    assert set(run_git(repo, "log", "--format=%(trailers:only)").split()) <= {"Kb-Escaped:", "true"}
    with KnowledgeBase.open(clone_repository(repo, tmp_path / "clone")) as kb:
        assert [version.why for version in kb.history("a").versions] == [reason, reason]


def test_unescaped_messages_are_read_literally():
    message = "kb: delete a\n\nSee C:\\x41\\ [skip ci]\n\nAlso commits:\nb: x\\:y\n\nKb-Move: c d\n"
    assert commit_messages.parse_reason(message, "a") == "See C:\\x41\\ [skip ci]"
    assert commit_messages.parse_reason(message, "b") == "x\\:y"
    assert unescape_subject("Fix C:\\x41\n") == "Fix C:\\x41\n"
    assert commit_messages.compose_message("kb: set a", "\\x41 is full", {}, ()).endswith(
        "\\x41 is full\n"
    )


def test_reasons_round_trip():
    fragments = [*DIRECTIVES, *"\\\n\n\r :[]x", "\u202e", "x1b", "Fixes: 1", "Kb-Move: p q"]
    fragments += ["\n\nAlso commits:\n", "\nKb-Escaped: true\n"]
    generator = random.Random(1)
    for _ in range(2000):
        reason, other = ("".join(generator.choices(fragments, k=6)).strip() for _ in range(2))
        message = commit_messages.compose_message(
            "kb: set a", reason, {"co-authored-by": other}, [("m", "n")]
        )
        assert commit_messages.parse_reason(message, "a") == (reason or None)
        assert commit_messages.parse_reason(message, "co-authored-by") == (
            " ".join(other.split()) or None
        )
        assert commit_messages.parse_moves(message) == {"n": "m"}
        assert not any(text in message for text in DIRECTIVES)
        assert not re.search("(?m)^Fixes:", message)
        if escape_subject(subject := reason.replace("\n", " ")) != subject:
            assert unescape_subject(escape_subject(subject)) == subject
