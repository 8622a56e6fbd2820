from dataclasses import replace

import pytest

from keybook.model.errors import ChangedError, InvalidInputError, SecretError
from keybook.operations.write.draft import Draft, DraftConflictError
from tests.support import get_value


def get_conflict(kb, draft):
    with pytest.raises(DraftConflictError) as raised:
        kb.save_draft(draft)
    return raised.value


def get_memory(kb, key):
    return kb.get(key).memories[0]


def test_concurrent_field_changes_are_shown_and_kept(kb):
    kb.set("note", "One", tags=["a", "b", "c"])
    draft = replace(kb.open_draft("note"), value="Two", tags="a, c, mine")
    kb.set("note", tags=["a", "b", "agent"], category="ops", status="paused")
    conflict = get_conflict(kb, draft)
    assert {c.name for c in conflict.concurrent_changes} == {"tags", "category", "status"}
    assert conflict.field_changes == (("tags", "a, b, agent", "a, mine, agent"),)
    kb.save_draft(conflict.rebased)
    memory = get_memory(kb, "note")
    assert (memory.value, memory.tags) == ("Two", ("a", "mine", "agent"))
    assert (memory.category, memory.status) == ("ops", "paused")


def test_a_deleted_memory_is_saved_with_its_fields(kb):
    (kb.root / "note.md").write_text("---\ntags: [a]\nowner: ops\n---\nOne\n")
    kb.set("note", importance=0.9)
    draft = replace(kb.open_draft("note"), value="Two")
    kb.delete("note")
    conflict = get_conflict(kb, draft)
    assert conflict.cause == "deleted"
    kb.save_draft(conflict.rebased)
    text = (kb.root / "note.md").read_text()
    assert all(part in text for part in ("tags: [a]", "owner: ops", "importance: 0.9", "Two"))


def test_a_draft_follows_moves(kb):
    kb.set("first", "One", tags=["a"])
    draft = replace(kb.open_draft("first"), value="Two")
    kb.move("first", "second")
    kb.move("second", "third")
    conflict = get_conflict(kb, draft)
    assert (conflict.cause, conflict.rebased.key) == ("moved", "third")
    kb.save_draft(conflict.rebased)
    assert (get_value(kb, "third"), get_memory(kb, "third").tags) == ("Two", ("a",))
    assert not (kb.root / "first.md").exists()


def test_a_taken_key_then_a_free_key_saves_once(kb):
    kb.set("taken", "Theirs")
    conflict = get_conflict(kb, Draft(key="taken", value="Mine", tags="a"))
    draft = replace(conflict.rebased, key="free")
    assert [kb.save_draft(draft).action for _ in range(2)] == ["created", "unchanged"]
    assert (get_value(kb, "taken"), get_memory(kb, "free").tags) == ("Theirs", ("a",))


def test_repairing_front_matter_leaves_one_header(kb):
    path = kb.root / "note.md"
    path.write_text("---\ntags: [a, b\n---\nBody\n")
    draft = kb.open_draft("note")
    with pytest.raises(InvalidInputError, match="bad front matter"):
        kb.save_draft(draft)
    kb.save_draft(replace(draft, value=draft.value.replace("[a, b", "[a, b]")))
    assert path.read_text() == "---\ntags: [a, b]\n---\nBody\n"


@pytest.mark.parametrize("body", ["Body\n", ""])
def test_adding_a_tag_keeps_the_other_tags_and_the_body(kb, body):
    (kb.root / "note.md").write_text(f"---\ntags: ['Smith, John', '5\" disk']\n---\n{body}")
    draft = kb.open_draft("note")
    kb.save_draft(replace(draft, tags=draft.tags + ", new"))
    memory = get_memory(kb, "note")
    assert (memory.tags, memory.value) == (("Smith, John", '5" disk', "new"), body.strip())


def test_a_credential_is_rejected(kb):
    with pytest.raises(SecretError):
        kb.save_draft(Draft(key="note", value="ghp_" + "a1B2c3D4e5F6" * 3))


def test_restore_rejects_an_outdated_expect(kb):
    kb.set("note", "One")
    seen = kb.set("note", "Two")
    kb.set("note", "Three")
    for expect in (seen.id, ""):
        with pytest.raises(ChangedError):
            kb.restore("note@1", expect=expect)
    assert get_value(kb, "note") == "Three"
