"""Applying a displayed difference to the old text gives the new text."""

import html
import random
import re

import pytest

from keybook.model.word_diff import diff_words
from keybook.web.diff import render_diff

WORDS = ["a", "the", "3.14", "<b>", "&amp;", "猫", "é", ",", " ", "  ", "\n", "\n\n", "\t", '"']
SEGMENT = r'<(del|ins)>([^<]*)</\1>|<span class="gap" title="(\d+) [^>]*> … </span>|([^<]+)'


def apply_displayed_diff(old, markup):
    parts, offset = [], 0
    for tag, changed, elided_length, context in re.findall(SEGMENT, str(markup)):
        text = html.unescape(changed or context)
        if elided_length:
            text = old[offset : offset + int(elided_length)]
        if tag != "ins":
            assert old.startswith(text, offset)
            offset += len(text)
        if tag != "del":
            parts.append(text)
    assert offset == len(old)
    return "".join(parts)


def generate_words(rng, word_count, vocabulary_size):
    vocabulary = WORDS + [f"w{number} " for number in range(vocabulary_size)]
    return rng.choices(vocabulary, k=word_count)


@pytest.mark.parametrize("seed", range(40))
def test_applying_the_displayed_diff_gives_the_new_text(seed):
    rng = random.Random(seed)
    vocabulary_size = rng.choice([0, 5, 5000])
    old = generate_words(rng, rng.choice([0, 3, 200, 15_000]), vocabulary_size)
    new = old * rng.choice([0, 1, 1, 1, 1, 2])
    for _ in range(rng.choice([0, 1, 5, 300])):
        start = rng.randint(0, len(new))
        replacement = generate_words(rng, rng.choice([0, 1, 40]), vocabulary_size)
        new[start : start + rng.choice([0, 1, 40])] = replacement
    old, new = "".join(old), "".join(new)
    assert apply_displayed_diff(old, render_diff(old, new)) == new


@pytest.mark.parametrize("line_count", [600, 24_000])
@pytest.mark.parametrize("template", ["Host {} keeps its logs for thirty days.", "Logs stay long."])
@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_long_text_shows_only_the_real_changes(line_count, template, separator):
    old = [template.format(number) for number in range(line_count)]
    new = list(old)
    for index in (1, line_count // 2, line_count - 2):
        new[index] = new[index][:-1] + "!"
    segments = diff_words(separator.join(old), separator.join(new))
    assert [segment[1:] for segment in segments if not segment[0]] == [(".", "!")] * 3


def test_a_preview_links_to_the_whole_diff():
    preview = render_diff("old " * 2000, "new " * 2000, "/whole")
    assert len(preview) < 4000 and 'href="/whole"' in preview
