import random

import pytest

from keybook.model import limits
from keybook.model.document import clean_value, parse_document, render_document
from keybook.model.errors import InvalidInputError, KeybookError
from keybook.model.fields import parse_known_fields, summarize_memory, validate_field_values
from tests.support import get_value, write_file

FRAGMENTS = [*"ab :#\n\n\t'\"\\[\ufeff\x1b\x85\u2028\xa0é😀", "---", "---\n", "\r\n", "a: b", "007"]


def test_value_and_fields_round_trip():
    rng = random.Random(5)

    def generate_text():
        return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 7)))

    for _ in range(1000):
        body = clean_value(generate_text())
        values = {
            "why": generate_text(),
            "summary": generate_text(),
            "tags": [generate_text()],
            "importance": rng.random(),
        }
        fields = validate_field_values(dict(rng.sample(sorted(values.items()), rng.randint(0, 4))))
        document = parse_document(render_document(body, "", fields))
        assert (document.value, document.problem) == (body, None)
        parsed_fields = parse_known_fields(document.fields)
        assert {
            name: getattr(parsed_fields, name)
            for name, field in fields.items()
            if field is not None
        } == {name: field for name, field in fields.items() if field is not None}


@pytest.mark.parametrize(
    ("line", "tag"), [("tags: [007, no]", "007"), ("tags: ops, db", "db"), ("Tags:\n- ops", "ops")]
)
def test_hand_written_fields_keep_their_spelling(kb, repo, line, tag):
    header = f"---\ntitle: 3.10\nsummary: 2031-02-03  # due\n{line}\n---\n"
    write_file(repo / "kb/python.md", f"{header}Python runs it\n")
    assert kb.get("python").memories[0].summary == "2031-02-03"
    assert [hit.key for hit in kb.search("python", tags=[tag]).results] == ["python"]
    kb.set("python", "PyPy runs it")
    assert (repo / "kb/python.md").read_text() == f"{header}PyPy runs it\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("auth/token_expiry.md", "\ufeff---\ntags: [a]\n---\nOne\nhour\n"),
        ("auth/token_expiry.md", "---\r\ntags: [a]\r\n---\r\nOne\r\nhour\r\n"),
        ("Auth/Token Expiry.md", "---\ntags: [a]\n---\nOne\nhour"),
    ],
)
def test_bom_crlf_and_file_name_spelling_are_normalized(kb, repo, name, text):
    write_file(repo / "kb" / name, text)
    assert kb.get("auth.token_expiry").memories[0].tags == ("a",)
    assert kb.set("auth.token_expiry", "One\nhour").action == "unchanged"
    kb.set("auth.token_expiry", "Two hours")
    assert list(repo.rglob("*.md")) == [repo / "kb" / name]
    assert "Two hours" in (repo / "kb" / name).read_text()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", "merge conflict"),
        (b"\x00\x01\x02", "binary"),
        ("café".encode("cp1252"), "not UTF-8"),
        ("text".encode("utf-16"), "not UTF-8"),
        (b'---\nwhy: "open\n---\ntext\n', "front matter"),
        (b"---\nwhy: x\ntext\n", "no closing"),
    ],
)
def test_malformed_file_is_reported_and_not_modified(kb, repo, data, cause):
    write_file(repo / "kb/bad.md", data)
    kb.set("good", "fine")
    assert get_value(kb, "good") == "fine"
    (finding,) = kb.check(all=True).findings
    assert (finding.rule, finding.keys) == ("malformed", ("bad",))
    assert cause in finding.message
    with pytest.raises(InvalidInputError):
        kb.set("bad", None, tags=["x"])
    assert (repo / "kb/bad.md").read_bytes() == data


def test_merge_conflict_is_rejected_outside_code_block(kb):
    conflict = "<<<<<<< a\nx\n=======\ny\n>>>>>>> b"
    with pytest.raises(InvalidInputError, match="code block"):
        kb.set("a", conflict)
    kb.set("a", f"```\n{conflict}\n```", tags=["git"])
    assert get_value(kb, "a") == f"```\n{conflict}\n```"


def test_size_limits_are_enforced(kb):
    assert parse_document(b"a" * limits.MAX_VALUE_BYTES).problem is None
    assert "1 MB" in parse_document(b"a" * (limits.MAX_VALUE_BYTES + 1)).problem
    assert "64 KB" in parse_document(b"---\nwhy: " + b"a" * 64_000 + b"\n---\nx").problem
    with pytest.raises(InvalidInputError, match="1 MB"):
        kb.set("big", "é" * 500_001)
    with pytest.raises(InvalidInputError, match="64 KB"):
        kb.set("big", "x", why="a " * 32_000)
    assert not kb.list().keys


def test_symbolic_links_out_of_the_store_are_not_followed(kb, repo, tmp_path):
    write_file(tmp_path / "outside/note.md", "private\n")
    (repo / "kb/directory").symlink_to(tmp_path / "outside")
    (repo / "kb/file.md").symlink_to(tmp_path / "outside/note.md")
    assert "private" not in repr((kb.get(full=True), kb.export()))
    for key in ("directory.note", "directory.new", "file"):
        with pytest.raises(KeybookError):
            kb.set(key, "overwritten")
    assert [path.read_text() for path in (tmp_path / "outside").iterdir()] == ["private\n"]


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("See [the docs](https://a.example)", {}, "See [the docs](https://a.example)"),
        ("[![CI](a.svg)](b)\n\n> A **fast** [tool](https://a.example/x_(y))", {}, "A fast tool"),
        ("# Steps\n```sh\nmake\n```\n- [ ] Read [[the guide|a.b]]", {}, "Read the guide"),
        ("a[0](x) is 2**3**4\nin src/**/*.py", {}, "a[0](x) is 2**3**4 in src/**/*.py"),
        ("one\ntwo", {"Summary": "Both"}, "Both"),
        ("```\nmake\n```", {}, "``` make ```"),
        ("", {"title": "User Guide"}, ""),
        ("", {"title": "Handbook"}, "Handbook"),
    ],
)
def test_summarize_memory(text, fields, expected):
    assert summarize_memory(text, fields, "docs.user-guide") == expected
