import copy
import json
import pickle

from keybook.model.hints import (
    Suggestion,
    deserialize_hint,
    get_hint_parts,
    get_suggestions,
    join_hints,
    suggest_bare_command,
    suggest_command,
)

HINT = "See " + suggest_command("history", "a;b", all=True, limit=None) + "."


def test_hint_is_a_string_with_shell_quoted_commands():
    assert HINT == "See `kb history 'a;b' --all`."
    assert json.dumps(HINT) == json.dumps("See `kb history 'a;b' --all`.")
    assert get_hint_parts(HINT) == ("See ", Suggestion("history", ("a;b",), (("all", None),)), ".")


def test_option_formats():
    hint = suggest_bare_command("set", "-a", about=["x y", "z"], allow_secret=True, global_=True)
    assert hint == "kb set --about 'x y' --about z --allow-secret --global -- -a"


def test_join_keeps_suggestions():
    hint = join_hints(", or ", [suggest_bare_command("get"), "wait", HINT])
    assert hint == f"kb get, or wait, or {HINT}"
    assert [each.command for each in get_suggestions(hint)] == ["get", "history"]


def test_parts_survive_serialization():
    from_json = deserialize_hint(json.loads(json.dumps(get_hint_parts(HINT))))
    for restored in (from_json, copy.deepcopy(HINT), pickle.loads(pickle.dumps(HINT))):
        assert restored == HINT
        assert get_hint_parts(restored) == get_hint_parts(HINT)
