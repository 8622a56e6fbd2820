import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.check.claims.lexicon import get_lexicon
from keybook.check.claims.parser import ParsedMemory
from keybook.check.claims.sentences import blank_past_clauses
from keybook.check.matching.mismatches import find_mismatches
from keybook.model.settings import CheckSettings

LEXICON = get_lexicon(CheckSettings())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50 items (was 20)", "50 items"),
        ("Kafka instead of RabbitMQ, for replay", "Kafka , for replay"),
        ("We moved from Heroku to Fly", "We to Fly"),
        ("Until 2021 the host was Heroku.", ""),
        ("Logs lived on tape through 2019.", ""),
        ("Under the old contract, support costs more.", ""),
        ("The licence is valid until 2029", "The licence is valid until 2029"),
        ("Exit 1 when duplicates were found", "Exit 1 when duplicates were found"),
        ("Tokens may be used to sign in", "Tokens may be used to sign in"),
    ],
)
def test_past_clauses_are_blanked(text, expected):
    assert " ".join(blank_past_clauses(text).split()) == expected
    assert len(blank_past_clauses(text)) == len(text)


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("title TEXT NOT NULL | status TEXT", "null"),
        ("A paid plan (not a free plan)", "free"),
        ("Retries for reads, but no retries", "retries"),
        ("Do not log tokens", "log tokens"),
    ],
)
def test_negated_concepts(text, negated):
    [claim] = ParsedMemory("note", text, LEXICON).claims
    assert claim.negated == set(map(LEXICON.get_concept, negated.split()))


PARTS = st.sampled_from(
    [
        *"()`|.;:\n#-*",
        " ",
        "not",
        "was",
        "if",
        "v1",
        "3.10",
        "5 min",
        "Redis",
        "Go",
        "不",
        "é",
        "\u0301",
        "```",
        "without",
    ]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(PARTS | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_text_parses_to_self_consistent_claims(text):
    memory = ParsedMemory("some.key", text, LEXICON)
    for claim in memory.claims:
        assert text[claim.start :].startswith(claim.text[:1])
        assert find_mismatches(claim, claim) == {}
