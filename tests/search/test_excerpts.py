import random

import pytest

from keybook.text.excerpts import extract_excerpt
from keybook.text.tokenizer import extract_query_terms

FILLERS = [
    "Other words go here. ",
    "- an item\n",
    "| a     | b     |\n",
    "日本語の文章。",
    "x" * 90,
]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Retries are capped", "retry cap"),
        ("maxRetryCount", "retry"),
        ("Łodzi café", "lodzi cafe"),
        ("node.js 22.4.1", "22.4.1"),
        ("署名の鍵", "署名"),
    ],
)
def test_the_excerpt_has_the_matching_text_wherever_it_is(text, query):
    generator = random.Random(3)
    for _ in range(100):
        before, after = (
            "".join(generator.choices(FILLERS, k=generator.randrange(60))) for _ in range(2)
        )
        max_length = generator.choice([200, 400, 800])
        excerpt = extract_excerpt(
            f"{before} {text} {after}", extract_query_terms(query), max_length
        )
        assert text in excerpt
        assert len(excerpt) <= max(max_length + 2, 240)


def test_adjacent_terms_are_preferred_to_an_earlier_single_term():
    filler = "Other words go here. " * 40
    value = f"Keys are listed. {filler}Rotate signing keys monthly. {filler}"
    excerpt = extract_excerpt(value, extract_query_terms("rotate keys"), 200)
    assert excerpt.startswith("…") and "Rotate signing keys monthly." in excerpt
