import pytest

from keybook import ChangedError, InvalidInputError, NotFoundError, SecretError
from keybook.model.fields import parse_expiry_time
from tests.support import get_value, run_git, run_kb_process, write_file

TOKEN = "ghp_" + "Zq8Lm3Xv7Rt2Kp9Wn4Bc6Hd1Fy5Gs0Ja2UeT"


def get_file_sizes(repo):
    directories = (repo / ".git/objects", repo / ".git/kb", repo / "kb")
    files = (
        f for directory in directories for f in directory.rglob("*") if ".local" not in f.parts
    )
    return {file: file.is_file() and file.stat().st_size for file in files}


def test_same_value_is_unchanged_unless_a_field_is_new(kb, repo):
    first = kb.set("db", "one", why="cheap", source="cursor")
    for fields in ({}, {"source": "claude"}, {"why": "cheap"}):
        again = kb.set("db", "\none\r\n", **fields)
        assert (again.action, again.commit, again.id) == ("unchanged", None, first.id)
    assert kb.set("db", "one", tags=["data"]).version == 2
    write_file(repo / "kb/Odd Name.md", b"\xef\xbb\xbfa\r\nb\r\n")
    assert kb.set("odd_name", "a\nb").action == "unchanged"


def test_fields_carry_over_until_unset(kb):
    kb.set("db", "one", why="cheap", source="cursor", tags=["a"], category="fact", ttl="1d")
    assert kb.set("db", "two").previous == "one"
    memory = kb.get("db").memories[0]
    assert (memory.why, memory.source, memory.category) == (None, None, "fact")
    assert list(memory.tags) == ["a"]
    kb.set("db", unset=["tag", "TTL", "category"])
    assert (kb.root / "db.md").read_text() == "two\n"
    assert kb.set("db", unset=["tags"]).action == "unchanged"
    with pytest.raises(NotFoundError):
        kb.set("missing", tags=["a"])


def test_other_fields_and_comments_survive(kb):
    write_file(kb.root / "db.md", "---\n# note\ntitle: 3.10\nOwner: no\n---\none\n")
    kb.set("db", "two", unset=["Owner"])
    assert (kb.root / "db.md").read_text() == "---\n# note\ntitle: 3.10\n---\ntwo\n"


@pytest.mark.parametrize("text", ["-5", "---\na: b\n---\nrest", "  indented\n\nend  ", "\ufeffa"])
def test_values_round_trip(kb, text):
    kb.set("plain", text)
    kb.set("reasoned", text, why="Rule: retry twice #ops")
    assert get_value(kb, "plain") == get_value(kb, "reasoned") == text
    assert kb.history("reasoned").versions[0].why == "Rule: retry twice #ops"


def test_conflict_markers_require_a_code_fence(kb):
    conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic"
    with pytest.raises(InvalidInputError, match="code block"):
        kb.set("note", conflict, why="example")
    kb.set("note", f"```\n{conflict}\n```", why="example")
    assert get_value(kb, "note") == f"```\n{conflict}\n```"


def test_expect_rejects_a_changed_memory(kb):
    first = kb.set("db", "one", expect="")
    kb.set("db", "two", expect=first.id)
    for stale in (first.id, "", "2"):
        with pytest.raises(ChangedError, match="two"):
            kb.set("db", "three", expect=stale)
    with pytest.raises(ChangedError):
        kb.set("missing", "one", expect=first.id)
    assert get_value(kb, "db") == "two"


def test_set_many_is_one_commit(kb, repo):
    kb.set("a", "one")
    result = kb.set_many({"a": "one", "b": "two", "b.c": "three"})
    assert [each.action for each in result.writes] == ["unchanged", "created", "created"]
    files = run_git(repo, "show", "--name-only", "--format=", result.commit).split()
    assert files == ["kb/b.md", "kb/b/c.md"]


def test_rejected_batch_changes_no_file(kb, repo):
    before = get_file_sizes(repo)
    keys = ("a..b", "../x", "GOOD", "a." * 16 + "a", "é" * 101)
    values = (" ", "a\0", "x" * (2**20 + 1), 5, TOKEN)
    for invalid in [*({key: "text"} for key in keys), *({"b": v} for v in values)]:
        with pytest.raises(InvalidInputError):
            kb.set_many({"good": "text"} | invalid)
    with pytest.raises(InvalidInputError, match="64 KB"):
        kb.set_many({"good": "text"}, why="word " * 14_000)
    assert get_file_sizes(repo) == before


def test_credentials_are_rejected_everywhere_and_not_echoed(kb, repo):
    kb.set("db", "one")
    before = get_file_sizes(repo)
    names = ("why", "source", "category", "summary", "tags", "about", "ttl", "status")
    attempts = [lambda name=name: kb.set("db", "two", **{name: TOKEN}) for name in names]
    attempts += [
        lambda: kb.set("db", TOKEN),
        lambda: kb.set(TOKEN, "two"),
        lambda: kb.set_many({"a": "b"}, why=TOKEN),
        lambda: kb.edit("db", lambda text: text, why=TOKEN),
        lambda: kb.delete("db", why=TOKEN),
        lambda: kb.move("db", "a", why=TOKEN),
        lambda: kb.move("db", TOKEN),
        lambda: kb.restore("db@1", why=TOKEN),
    ]
    for attempt in attempts:
        with pytest.raises(InvalidInputError) as caught:
            attempt()
        assert TOKEN[4:14].lower() not in str(caught.value).lower()
    assert get_file_sizes(repo) == before
    kb.set("db", "The token is read from $DEPLOY_TOKEN")
    assert kb.set("db", TOKEN, allow_secret=True).action == "updated"
    with pytest.raises(SecretError):
        kb.set("other", TOKEN)


def test_hand_written_credential_is_not_committed_or_echoed_by_a_write(kb, repo):
    write_file(kb.root / "db.md", f"Use {TOKEN}\n")
    before = get_file_sizes(repo)
    for attempt in (lambda: kb.set("db", tags=["a"]), lambda: kb.move("db", "engine")):
        with pytest.raises(SecretError):
            attempt()
    assert get_file_sizes(repo) == before
    with pytest.raises(ChangedError) as caught:
        kb.set("db", "two", expect="")
    assert TOKEN not in str(caught.value)
    assert TOKEN not in kb.set("db", "two").previous
    with pytest.raises(SecretError):
        kb.restore("db")


def test_write_does_not_commit_a_credential_in_a_hand_written_comment(kb):
    write_file(kb.root / "db.md", f"---\n# {TOKEN}\ntags: [a]\n---\none\n")
    with pytest.raises(SecretError):
        kb.set("db", "two")


def test_replaced_credential_is_not_recalled_as_the_past_value(kb):
    kb.set("ci.token", TOKEN, allow_secret=True)
    kb.set("ci.token", "Kept in $CI_TOKEN")
    assert kb.search("ci token").results[0].previous == "[redacted]"
    assert "(past value: [redacted])" in kb.context().text


def test_same_value_for_an_archived_key_returns_a_notice(kb):
    assert not kb.set("pay.provider", "Stripe", status="archived").notices
    assert "--status active" in kb.set("pay.provider", "Stripe").notices[0]
    assert not kb.set("pay.provider", "Mollie", status="active").notices


def test_about_is_stored_relative_to_the_repository_root(kb, repo):
    write_file(repo / "src/fares.py", "")
    kb.set("a", "1", about=[str(repo / "src/fares.py"), "docs/*.md"])
    run_kb_process(repo / "src", "set", "b", "2", "--about", "fares.py", "--tag", "x, y")
    a, b = (kb.get(key).memories[0] for key in "ab")
    assert (a.about, b.about) == (("src/fares.py", "docs/*.md"), ("src/fares.py",))
    assert b.tags == ("x", "y")


def test_hint_for_a_moved_key_names_the_new_key(kb):
    kb.set("battery.low", "20%")
    kb.move("battery", "power")
    with pytest.raises(NotFoundError) as error:
        kb.get("battery.low")
    assert error.value.hint == "It was moved to power.low."


def test_setting_an_expired_value_clears_its_expiry(kb):
    write_file(kb.root / "freeze.md", "---\nexpires: 2020-01-01\n---\nNo deploys\n")
    assert kb.set("freeze", "No deploys").action == "updated"
    assert kb.search("deploys").results


def test_date_expires_at_the_end_of_the_day():
    assert parse_expiry_time("2031-02-03") == parse_expiry_time("2031-02-04T00:00Z")
