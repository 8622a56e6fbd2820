"""Parsers must accept or reject any input, in bounded time and memory.

Each group of cases runs in a subprocess with resource limits. The limits are many times what the
cases need, and far below what a quadratic algorithm would use on these inputs.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from itertools import islice, product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keybook import KnowledgeBase
from keybook.check.claims.lexicon import Lexicon
from keybook.check.claims.parser import ParsedMemory
from keybook.check.values.parser import find_values
from keybook.check.values.types import are_values_compatible
from keybook.extract.metadata import DocumentPath
from keybook.extract.splitter import split_document
from keybook.model import credentials, document, fields, keys, limits, links
from keybook.model.errors import InvalidInputError, KeybookError
from keybook.model.globs import covers_path
from keybook.model.settings import CheckSettings, parse_settings
from keybook.setup.editors import jsonc
from keybook.setup.editors.base import CannotEditError
from keybook.text import tokenizer
from keybook.text.excerpts import extract_excerpt
from tests.support import make_repository, run_kb_process, write_file

MAX_CPU_SECONDS = 40
MAX_MEMORY_BYTES = 2 << 30
EXAMPLE_COUNT = int(os.environ.get("KB_TEST_EXAMPLES", "80"))
RUNNER_SCRIPT = f"""
import resource, runpy, sys
resource.setrlimit(resource.RLIMIT_CPU, ({MAX_CPU_SECONDS}, {MAX_CPU_SECONDS}))
resource.setrlimit(resource.RLIMIT_DATA, ({MAX_MEMORY_BYTES}, {MAX_MEMORY_BYTES}))
sys.path.insert(0, {str(Path(__file__).parent.parent)!r})
for case in runpy.run_path({__file__!r})["CASES"][sys.argv[1]]:
    case()
"""
CASES = {"property": [], "stress": []}

SPECIAL_CHARACTERS = [*"\n\n\n  \t.,:;|`[](){}*_-#><~/\\@=\"'!?&%$+\0\r\xa0\ufeff\u0301é漢Σİ²٣😀"]
YAML = ["a", "tags", "expires", ": ", ":\n", "\n  ", "- ", "&a ", "*a", "? ", "!!x ", "---\n", "\\"]
MARKDOWN = [
    *("\n# ", "\n## ", "\n- ", "\n  - ", "\n1. ", "\n> ", "\n```", "\n---\n", "\n|-|-|\n", " | "),
    *("Db", "a.b", ": ", "**", "~~", " -> ", "Old", "New", "Reason", "Before", "After", "Status"),
    *("[[", "]]", "(was x)", "v1.2", "Redis", "password", "://", "bearer ", "Xk29fjq81zLm"),
]
QUANTITIES = """0 1 2 5 12 24 31 60 000 1.5 2024 1e99 999999999999999999 - + . , : / :: $ % k m h s
one half quarter hundred trillion a and to per every past times daily once version v
pm noon utc may monday min hours months years GB Mb/s °F kg rps 半 十 万 年 月 時 分 一"""
SETTINGS = """format project commit commit_prefix base language embedder ranking session context
check ranking.recency session.capacity session.turns context.project check.rules
check.rules.stale check.kinds.x check.scopes.x check.aliases.x check.synonyms check.synonyms.x"""
SETTING_VALUES = [
    "",
    "0",
    "-1",
    "9" * 5000,
    "nan",
    "²",
    "x",
    "-",
    ",",
    " ",
    "\0",
    "a\nb",
    None,
    [],
    {},
]
SETTING_VALUES += [[""], ["-", "?"], [None], [["x"]], {"": ""}, {"-": ["?"]}, {"x": {"y": "z"}}]


def register_stress_case(case):
    CASES["stress"].append(case)
    return case


def register_property(*strategies):
    """Register a Hypothesis case over `strategies`, with deterministic examples."""
    options = settings(
        max_examples=EXAMPLE_COUNT,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda case: CASES["property"].append(options(given(*strategies)(case)))


def build_text_strategy(*tokens, max_size=30):
    return st.lists(st.sampled_from(tokens), min_size=max_size // 6, max_size=max_size).map("".join)


@cache
def open_store(name):
    directory = make_repository(Path(name).resolve())
    write_file(directory / "kb/kb.yaml", "format: 1\ncommit: manual\n")
    return KnowledgeBase.open(directory)


def split_markdown(text):
    return split_document(text, DocumentPath(), {"shop"}, lambda key: False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces both limits")
@pytest.mark.parametrize("group", CASES)
def test_parsers_stay_within_resource_limits(group, tmp_path):
    command = [sys.executable, "-c", RUNNER_SCRIPT, group]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, (
        process.stderr[-4000:] or "The subprocess exceeded MAX_CPU_SECONDS."
    )


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
def test_key_unencodable_in_locale_is_rejected(kb, repo):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    text = "- größe.max: 5\n".encode()
    reply = run_kb_process(repo, "remember", "-", input=text, env=os.environ | ascii_only)
    assert reply.code == 2
    assert "PYTHONUTF8=1" in reply.err
    assert "Traceback" not in reply.err
    assert kb.list().keys == ()


@pytest.mark.parametrize(
    ("header", "expected"),
    [("{}", {}), ("  empty:", {"empty": None}), ("a:\xa0b\nc\xa0: d", {"a": "b", "c": "d"})],
)
def test_a_field_is_added_to_unusual_front_matter(header, expected):
    edited = document.render_document("value", f"{header}\n", {"why": "so"})
    assert document.parse_document(edited).fields == expected | {"why": "so"}


@register_property(st.text() | build_text_strategy(*SPECIAL_CHARACTERS, "a", "con", max_size=6))
def check_key_path_round_trip(text):
    with suppress(InvalidInputError):
        key = keys.parse_key(text)
        assert keys.path_to_key(keys.key_to_path(key)) == key


@register_property(build_text_strategy(*"0019 smhdwM.-٣", max_size=4))
def check_duration_is_positive(text):
    with suppress(InvalidInputError):
        assert fields.parse_duration(text) > 0


@register_property(build_text_strategy(*SPECIAL_CHARACTERS, *YAML * 6, max_size=12))
def check_front_matter_round_trip(header):
    parsed = document.parse_document(f"---\n{header}\n---\nvalue\n".encode())
    fields.parse_expiry_time(fields.parse_known_fields(parsed.fields).expires)
    if not parsed.problem:
        edited = document.parse_document(
            document.render_document(parsed.value, parsed.header, {"why": "so"})
        )
        assert (edited.value, edited.fields) == (parsed.value, parsed.fields | {"why": "so"})


@register_property(build_text_strategy(*SPECIAL_CHARACTERS, *MARKDOWN * 3, max_size=60))
def check_arbitrary_text_is_processed(text):
    assert all(text[link.start :].startswith(link.text) for link in links.find_links(text))
    assert all(0 <= c.start < c.end <= len(text) for c in credentials.find_credentials(text))
    kb = open_store("texts")
    with suppress(InvalidInputError):
        kb.remember(text, dry_run=True)
        kb.set(f"note.n{len(text) % 5}", text)
        kb.search(text)


@register_property(
    st.lists(
        build_text_strategy(*QUANTITIES.split(), *" " * 25, max_size=10), min_size=8, max_size=8
    )
)
def check_values_are_comparable(lines):
    found = [value for line in lines for value in find_values(line, "limit_ms" * (len(line) % 2))]
    for left, right in product(found, found):
        assert are_values_compatible(left, right) in (True, False, None)


@register_property(
    build_text_strategy(*"019-:TZ+ .~^@{}\0", "2027-01-01", "HEAD", " days ago", "9999", max_size=5)
)
def check_revision_is_resolved_or_rejected(text):
    with suppress(KeybookError):
        assert not open_store("revisions").list(at=text).keys


@register_property(
    build_text_strategy(*'{}[],:"1 \n\\', '"a"', '"a":', "//", "/*", "*/", "true", max_size=8)
)
def check_jsonc_is_parsed_or_rejected(text):
    for source in (text, f"[{text}]", f"{{{text}}}"):
        with suppress(CannotEditError):
            root = jsonc.parse_document(source)
            with suppress(ValueError):
                assert root.value == json.loads(source)


@register_stress_case
def check_settings_are_valid_or_rejected():
    for setting, value in product(SETTINGS.split(), SETTING_VALUES):
        for name in reversed(setting.split(".")):
            value = {name: value}
        with suppress(InvalidInputError):
            check = parse_settings(json.dumps({"format": 1} | value).encode(), "shop").check
            if check != CheckSettings():
                assert ParsedMemory("x.y", "Use x - not y.", Lexicon(check)).claims


@register_stress_case
def check_repeated_tokens_are_parsed():
    lexicon = Lexicon(CheckSettings())
    for unit in [*"a1.|`[( \n漢\u0f73", "\u0301\u0316", "\uff9e\u0301", "[[a]]", "password="]:
        text = f"x{unit * (120_000 // len(unit))}x"
        assert document.parse_document(text.encode()).value == text
        assert len(extract_excerpt(text, tokenizer.extract_terms(text)[:1], 300)) <= 301
        assert split_markdown(text).fragments
        credentials.find_credentials(text)
        links.find_links(text)
        ParsedMemory("a.b", text, lexicon)


@register_stress_case
def check_pathological_markdown_is_retained():
    rows = "".join(f"k{n}|v|w|x\n" for n in range(5000))
    pairs = "".join(f"- Old k{n}: a\n- New k{n}: b\n" for n in range(1000))
    for text in (
        "> # a\nb\n" * 9900,
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "x\n" * 250 + "\n") * 45,
        f"| a | old | new | {'b' * 1_000_000} |\n|-|-|-|-|\n{rows}",
        f"- Reason: {'b ' * 500_000}\n{pairs}",
        f"---\ntitle: {'ab ' * 300_000}\n---\n" + "## Db\nRedis\n" * 500,
        "".join(f"- k{n}: ~~a~~{' ' * 480}b~\n" for n in range(500)),
        f"## 1.{'1' * 295} x\nt\n" * 300,
    ):
        fragments = split_markdown(text).fragments
        assert sum(len(fragment.value) + len(fragment.why) for fragment in fragments) <= 2 * len(
            text
        )
        assert fragments


@register_stress_case
def check_pathological_front_matter_is_handled():
    kb = open_store("headers")
    nested = "".join(f"a{n + 1}: &a{n + 1} {'[' * 30}*a{n}{']' * 30}\n" for n in range(100))
    write_file(kb.root / "deep.md", f"---\na0: &a0 x\n{nested}---\nvalue\n")
    write_file(kb.root / "named.md", f"---\n? {'k' * 50_000}\n: [{'a,' * 5000}]\n---\nvalue\n")
    write_file(kb.root / "quoted.md", "---\ntags: [x" + ' \\"' * 20_000 + "]\n---\nvalue\n")
    kb.set("quoted", tags=["y"])
    assert "nested too deeply" in str(kb.check(all=True).findings)
    assert not covers_path("[" * 60_000, "app.py")


@register_stress_case
def check_value_with_many_names_is_replaced():
    kb, names = open_store("names"), map("".join, product("BCDFG", *["aeiklmnop"] * 5))
    for _ in range(2):
        value = "\n".join(" ".join(islice(names, 70)) + "." for _ in range(100))
        kb.set("people", value)
    assert kb.get("people").memories[0].value == value


@register_stress_case
def check_oversized_input_is_rejected():
    kb, huge = open_store("limits"), "ab " * 20_000_000
    for operation in (
        lambda: kb.set("a", "x" * (limits.MAX_VALUE_BYTES + 1)),
        lambda: kb.set(huge, "x"),
        lambda: kb.set("a", "x", why=huge),
        lambda: kb.set("a", "x", tags=[huge]),
        lambda: kb.remember("x" * (limits.MAX_REMEMBER_BYTES + 1)),
        lambda: kb.remember("x", context=huge),
        lambda: kb.search("x" * 10_001),
        lambda: kb.in_project(huge).get(),
    ):
        with pytest.raises(InvalidInputError, match="over the limit"):
            operation()
    with pytest.raises(InvalidInputError, match="from 0 to 1"):
        kb.set("a", "x", importance=10**400)
