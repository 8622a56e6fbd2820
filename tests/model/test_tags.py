"""Front matter tags and inline tags."""

import pytest

from keybook.model.tags import expand_nested_tags, list_tags


@pytest.mark.parametrize(
    "fields",
    [
        {"tags": ["infra", "ops"]},
        {"Tags": "infra, ops"},
        {"tags": "#infra #ops"},
        {"tag": "#infra", "tags": ["ops", "INFRA", None, ""]},
    ],
)
def test_front_matter_forms(fields):
    assert list_tags(fields, "") == ("infra", "ops")


@pytest.mark.parametrize(
    "tag", ["security", "ops/oncall", "stage.germ", "e2e", "2fa", "cafe", "日本語", "हिंदी"]
)
def test_inline_tag(tag):
    assert list_tags({}, f"See `code` and #{tag}.") == (tag,)


@pytest.mark.parametrize(
    "text",
    [
        "# Heading\n## Other",
        "https://example.com/#part",
        "Fixes #123 and #12-14 and #1.2",
        "#fff #FFFFFF #1e1e1e #f00",
        "C# and F#",
        "[text](#anchor) [[note #heading]] [see #part](a.md)",
        "`a #b`",
        "```c\n#include <a.h>\n```",
        "Text\n\n    #define A",
        "#!/bin/sh",
        r"\#escaped",
        "<!-- a #comment -->",
    ],
)
def test_text_without_tags(text):
    assert list_tags({}, text) == ()


def test_nested_tags_include_ancestors():
    assert expand_nested_tags(["#Ops/OnCall/eu"]) == {"ops", "ops/oncall", "ops/oncall/eu"}
