import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook import InvalidInputError
from keybook.adapters import key_encoding, serialization
from keybook.model import document
from keybook.model.keys import is_within, parse_key
from tests.adapters.samples import NAMES

TEXT_FRAGMENTS = [
    *"\n\r\t :#-'\"`|>&*!?%@{}[],\\=a1.\x85\u2028\ufeff\xa0",
    *("```", "```yaml value\n", "\n```", "<!-- kb {} -->", "---", "...", "<<", "null", "1e3"),
    "<<<<<<< a\n=======\n>>>>>>> b",
    "word " * 40,
]
TEXT = st.text() | st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=6).map("".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
PATHS = st.lists(st.sampled_from(NAMES) | st.text(), min_size=1, max_size=20).map(tuple)
seeded = settings(derandomize=True, max_examples=500, deadline=None, database=None)


@seeded
@given(st.dictionaries(st.just("content") | TEXT, TEXT | JSON, max_size=3), st.none() | TEXT)
def test_value_round_trips_through_its_file(data, name):
    metadata = {} if name is None else {"path": [name]}
    text = serialization.serialize_entry(data, metadata)
    text = document.parse_document(document.render_document(document.clean_value(text))).value
    assert json.dumps(serialization.parse_data("k", text), sort_keys=True) == json.dumps(
        data, sort_keys=True
    )
    assert serialization.parse_metadata("k", text) == metadata


@seeded
@given(PATHS, st.text())
def test_each_path_has_a_unique_valid_key(path, other):
    key = key_encoding.encode_path("root", path)
    assert parse_key(key) == key
    assert all(
        is_within(key, key_encoding.encode_namespace("root", path[:n])) for n in range(len(path))
    )
    similar_paths = {
        (*path, other),
        (*path[:-1], other),
        (other, *path[1:]),
        (*path[:-1], other, path[-1]),
    }
    similar_paths.add(key_encoding.decode_key("root", key))
    assert key not in {
        key_encoding.encode_path("root", similar) for similar in similar_paths - {path}
    }


@pytest.mark.parametrize("block", ["a: [", "- a", "a: &x [1]\nb: *x", "a: !!python/name:os.getcwd"])
def test_malformed_block_error_names_the_key(block):
    with pytest.raises(InvalidInputError, match=r"kb edit a\.b"):
        serialization.parse_data("a.b", f"```yaml value\n{block}\n```")
