import random

import pytest
from ruamel.yaml import YAML

from keybook.model.yaml_mapping import (
    MappingError,
    _parse_flat_entries,
    _YamlReader,
    edit_mapping,
    read_mapping,
)

FRAGMENTS = [*"abc1  .,:#'\"[]{}-/*&!|>%@`\\?~é", ": ", " #", ", ", "null", "3.10", "no"]
HEADER = """\
# Reviewed by Ana
title: 3.10  # the version
Tags:
  - a  # first
  # between
  - 007
empty:
notes: |
  one
  # two
folded: a long
  line
nested: {a: [1, 2]}
quoted: 'it''s'
# The end
"""


def test_the_fast_path_agrees_with_ruamel():
    rng = random.Random(2)
    compared_count = 0
    while compared_count < 1500:
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(0, 5)))
        line = rng.choice(["a: {}\n", "a: [{}]\n", "a: '{}'\n", 'a: "{}"\n']).format(text)
        if (fast := _parse_flat_entries(line + "b: c\n")) is not None:
            assert fast == _YamlReader(line + "b: c\n").read_entries(), line
            compared_count += 1


def test_written_yaml_round_trips_through_ruamel():
    rng, yaml = random.Random(3), YAML(typ="safe", pure=True)
    for _ in range(500):
        text = "".join(rng.choices([*FRAGMENTS, *"\n\t\x85\u2028😀_"], k=rng.randint(1, 4)))
        fields = {"why": text, "tags": [text, "b"]}
        header = edit_mapping("", fields)
        assert read_mapping(header) == yaml.load(header) == fields, header


def test_edits_keep_other_fields_and_comments():
    rng = random.Random(4)
    for _ in range(60):
        text, expected = HEADER, read_mapping(HEADER)
        for name in rng.sample([*expected, "new"], 3):
            new = rng.choice([None, "x: y", ["p", "q"], "two\nlines"])
            text = edit_mapping(text, {name.lower(): new})
            expected.pop(name, None)
            expected |= {name: new} if new else {}
            assert read_mapping(text) == expected, text
        for comment in ("Reviewed by Ana", "the version", "first", "between", "The end"):
            assert f"# {comment}" in text, text


@pytest.mark.parametrize("text", ["{a: 1, b: 2}\n", "a: &x 2\nb: *x\n", "  a: 1\n  b: 2\n"])
def test_unusual_layouts_survive_an_edit(text):
    assert read_mapping(edit_mapping(text, {"a": "x", "c": "z"})) == {"a": "x", "b": "2", "c": "z"}


EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EXPONENTIAL_ALIASES, "expand too far"),
        ("a: &a [*a]\n", "no anchor"),
        ("a: " + "[" * 200 + "]" * 200, "too deeply"),
        ("a: 1\na: 2\n", "twice"),
        ('a: "open\n', "quoted scalar"),
        ("- a\n", "not a list of"),
    ],
    ids=["bomb", "cycle", "deep", "twice", "quote", "list"],
)
def test_invalid_yaml_error_names_the_cause(text, cause):
    with pytest.raises(MappingError, match=cause):
        read_mapping(text)
