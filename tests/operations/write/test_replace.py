"""`replace`, `set --append`, and the fields and history of a write."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook import ChangedError, InvalidInputError, KnowledgeBase, NotFoundError, SecretError
from keybook.model.shell import format_command
from keybook.model.suggested_commands import parse_arguments, split_at_commands
from tests.support import get_value, write_file

STEPS = "- Build it.\n- Test it. Tag it.\n- Ship it."


@pytest.fixture(params=["auto", "stage"])
def store(request, repo):
    with KnowledgeBase.init(repo, commit=request.param) as opened:
        yield opened


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Ship", "Publish", "- Build it.\n- Test it. Tag it.\n- Publish it."),
        ("Build it.", "", "- Test it. Tag it.\n- Ship it."),
        ("- Ship it.", "", "- Build it.\n- Test it. Tag it."),
        ("- Build it.\r\n", "", "- Test it. Tag it.\n- Ship it."),
        ("Test it.", "", "- Build it.\n- Tag it.\n- Ship it."),
        ("Tag it.", "", "- Build it.\n- Test it.\n- Ship it."),
    ],
)
def test_replace_changes_one_occurrence(kb, old, new, expected):
    kb.set("steps", STEPS, tags=["ops"])
    assert kb.replace("steps", old, new, why="simpler").removed_lines == 1
    (memory,) = kb.get("steps").memories
    assert (memory.value, memory.tags, memory.why) == (expected, ("ops",), "simpler")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("steps", "it.", "x"), InvalidInputError, "4 times in steps, from line 1 to line 3"),
        (("steps", "ship it", "x"), InvalidInputError, "closest line is '- Ship it.'"),
        (("steps", "", "x"), InvalidInputError, "old is empty"),
        (("steps", "Ship", None), InvalidInputError, "new must be a str"),
        (("steps", STEPS, ""), InvalidInputError, "kb delete steps"),
        (("steps", "Ship", "ghp_" + "a1B2c3D4e5F6" * 3), SecretError, "saved"),
        (("missing", "a", "b"), NotFoundError, "missing"),
    ],
)
def test_replace_rejects_bad_input(kb, arguments, error, message):
    kb.set("steps", STEPS)
    with pytest.raises(error, match=message):
        kb.replace(*arguments)
    assert get_value(kb, "steps") == STEPS


def test_replace_honours_expect(kb):
    first = kb.set("steps", STEPS)
    kb.replace("steps", "Ship", "Publish", expect=first.id)
    with pytest.raises(ChangedError):
        kb.replace("steps", "Build", "Compile", expect=first.id)


def test_arguments_may_start_with_a_dash(shell, kb):
    kb.set("install", "- Run uv sync --frozen")
    assert shell("replace", "install", "--frozen", "--locked").code == 0
    assert shell("replace", "install", "- Run", "- Use", "--why", "wording").code == 0
    assert "1 line added" in shell("set", "install", "- Run make", "--append").out
    assert get_value(kb, "install") == "- Use uv sync --locked\n- Run make"


@pytest.mark.parametrize("session", [None, "chat"])
def test_append_creates_and_extends(kb, session):
    assert kb.set("log", "one", append=True, session=session).action == "created"
    assert kb.set("log", "  two", append=True, session=session).removed_lines == 0
    assert get_value(kb, "log", session=session) == "one\n  two"
    with pytest.raises(InvalidInputError, match="append needs a value"):
        kb.set("log", append=True, tags=["a"], session=session)


def test_removed_lines_are_reported(shell, kb):
    kb.set("notes", "\n".join(f"Line {number}" for number in range(40)))
    kb.commit()
    kb.snapshot("before")
    assert "40 lines removed, 1 added" in shell("set", "notes", "Short").out
    assert shell("diff", "before", "--json").json["changes"][0]["removed_lines"] == 40
    for arguments in (("diff", "before"), ("check", "--base", "before", "--format", "markdown")):
        assert "40 lines removed" in shell(*arguments).out
    kb.restore("notes")
    assert "40 lines removed" in shell("delete", "notes").out


def test_write_of_fields_keeps_why_and_source(store):
    store.set("cache.backend", "Redis", why="1 MB limit", source="review")
    store.set("cache.backend", tags=["ops"])
    store.set("cache.backend", "Redis", category="decision", source="editor")
    assert store.set("cache.backend", status="archived").action == "archived"
    (memory,) = store.get("cache.backend").memories
    assert (memory.why, memory.source) == ("1 MB limit", "review")
    assert [(v.action, v.why, v.source) for v in store.history("cache.backend").versions] == [
        ("archived", None, None),
        ("updated", None, None),
        ("updated", None, None),
        ("created", "1 MB limit", "review"),
    ]


def test_write_of_fields_drops_the_reason_of_an_earlier_value(store):
    store.set("cache", "Redis", why="1 MB limit")
    write_file(store.root / "cache.md", "---\nwhy: 1 MB limit\n---\nValkey\n")
    store.set("cache", tags=["ops"])
    assert store.get("cache").memories[0].why is None


@pytest.mark.parametrize("fields", [{"ttl": "8s"}, {"status": "archived"}, {"status": "paused"}])
def test_new_value_is_active_and_does_not_expire(kb, fields):
    kb.set("draft", "temporary", **fields)
    kb.set("draft", "final")
    assert (kb.root / "draft.md").read_text() == "final\n"
    kb.set("draft", "temporary again", **fields)
    (memory,) = kb.get("draft").memories
    assert memory.expires or memory.status != "active"


@pytest.mark.parametrize("why", [None, "MySQL was a mistake"])
def test_restore_is_not_credited_to_the_old_version(store, why):
    first = store.set("db", "Postgres", why="JSONB", source="planner")
    store.set("db", "MySQL")
    store.restore("db", why=why)
    version = store.history("db").versions[0]
    assert (version.action, version.source, version.author) == ("restored", None, "Tester")
    assert version.why == (why or f"restored id {first.id}")


def test_outline_lists_archived_keys_last(shell, kb):
    kb.set_many({"db.backup": "Nightly", "db.engine": "Postgres", "web.port": "80"})
    assert shell("set", "db.backup", "--status", "archived").out.startswith("archived db.backup")
    expected = ["db.engine: Postgres", "web.port: 80", "db.backup: Nightly [archived]"]
    assert shell("get").out.splitlines() == expected


@pytest.mark.parametrize("editor", ["", "vim", "/usr/bin/nano -w", "code --wait"])
def test_edit_without_a_terminal_names_replace(shell, monkeypatch, editor):
    monkeypatch.setenv("EDITOR", editor)
    reply = shell("edit", "steps")
    assert reply.code == 2
    assert "kb replace steps" in reply.err


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("expires: 31.01.2024", "`expires` is not a date"),
        ("status: obsolete", "'obsolete'"),
        ("ttl: 7d", "`ttl` has no effect"),
        ("Importance: high", "`importance` is not a number"),
        ("about: [src/none/**]", "src/none/**, which matches no file"),
    ],
)
def test_ineffective_field_is_reported(shell, kb, header, message):
    write_file(kb.root / "note.md", f"---\n{header}\n---\nText\n")
    assert message in shell("check", "--all").out
    assert message in shell("set", "note", "--tag", "ops").out


WORDS = st.lists(st.sampled_from([*"a'\"`,; \n-\\$é\x1b", "or", ", or kb "]), max_size=6).map(
    "".join
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(WORDS, WORDS.filter(lambda text: not text.endswith(",")))
def test_suggested_command_is_parsed_back(old, new):
    command = format_command("kb", "replace", "key", old, new)
    commands = split_at_commands(f"kb resolve 1 --accept, or {command}, or kb delete key")[1::2]
    assert commands == ["kb resolve 1 --accept", command, "kb delete key"]
    assert parse_arguments(command)[-2:] == [old, new]
