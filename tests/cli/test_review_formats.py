import random
import re

import pytest
from markdown_it import MarkdownIt

from keybook.model.findings import Change, Finding, Place
from keybook.model.sanitize import split_at_words
from keybook.operations.review.check_result import CheckResult
from keybook.render import github, markdown
from keybook.render.buffer import TextBuffer
from tests.support import run_git

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\n\r\t\0\x1b\x85\u2028\u202e\xa0|`\\*_~#<>[]()!&$%:,.-=     ",
    *("\n\n", "``", "```", "\\|", "::", "\n::error::x", "%0A", "##[error]", "##", "<!--", "</b>"),
    *("<img src=x>", "[a](b)", "![a](b)", "[a]: b", "@someone", "a@example.com", "#12", "GH-12"),
    *("https://example.com", "www.example.com", "&#64;", ":tada:", "1.", "word", "kb ", "队列"),
]


def render_text(render, result):
    buffer = TextBuffer()
    render(buffer, result)
    return buffer.to_plain_text()


def make_result(text, changes=2, findings=2):
    def make_place(line):
        claim = text()
        return Place(text(), text(), line, claim, (claim[2:7], text()))

    def make_finding(confidence):
        return Finding(
            "1234abcd", "stale", confidence, (), text(), (make_place(1), make_place(2)), text()
        )

    return CheckResult(
        text(),
        "main",
        tuple(Change(text(), "updated", text(), text() + "z", text()) for _ in range(changes)),
        (*(make_finding("possible") for _ in range(findings - 1)), make_finding("likely")),
    )


def generate_fuzzed_results():
    rng = random.Random(4)
    for _ in range(400):
        yield make_result(lambda: "".join(rng.choices(PIECES, k=rng.randint(0, 12))))


def test_stored_text_cannot_break_out_of_markdown():
    shape = [
        token.type
        for token in PARSER.parse(
            render_text(markdown.render_markdown_check, make_result(lambda: "a"))
        )
    ]
    for result in generate_fuzzed_results():
        text = render_text(markdown.render_markdown_check, result)
        tokens = PARSER.parse(text)
        assert [token.type for token in tokens] == shape, text
        assert {line.count("|") for line in text.splitlines()} == {0, 5}
        assert "##[" not in text
        spans = [span for token in tokens for span in token.children or ()]
        assert sum(span.type == "strong_open" for span in spans) == 1
        tags = [span.content for span in spans if span.type == "html_inline"]
        assert tags == ["<b>", "</b>"] * (len(tags) // 2)
        for span in spans:
            assert span.type in ("text", "code_inline", "html_inline") or span.tag == "strong"
            if span.type == "text":
                assert not re.search(r"[@#<`$\[]|://|www\.|GH-\d|:\w+:", span.content), text
        cells = [tokens[n + 1] for n, token in enumerate(tokens) if token.type == "td_open"]
        why = "".join(span.content for span in cells[3].children)
        expected = markdown.format_single_line(result.changes[0].why, 160)
        assert why.replace("`", "") == expected.replace("`", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Node 26.15.1 (.tool-versions).", "Node `26.15.1` (`.tool-versions`)."),
        ("Run `npm run coverage`, then push.", "Run `npm run coverage`, then push."),
        ('Says "test", in src/a.ts, once', 'Says "test", in `src/a.ts`, once'),
        ("Call close() or go test ./...", "Call `close()` or go test `./...`"),
    ],
)
def test_code_spans_exclude_the_punctuation_of_the_sentence(text, expected):
    result = CheckResult("x", "main", (Change("a", "updated", "old", text),), ())
    assert f"| old | {expected} |" in render_text(markdown.render_markdown_check, result)


def test_stored_text_cannot_break_out_of_annotations():
    command = r"::(error|warning|notice) (?:file=[^:,]*,line=\d,)?title=[^:,]*::.*"
    for result in generate_fuzzed_results():
        text = render_text(github.render_github_check, result)
        *lines, last = text.splitlines()
        levels = [re.fullmatch(command, line)[1] for line in lines]
        assert levels == ["error", "notice", "warning", "notice"]
        assert last.startswith("Checked ")
        assert not re.search(r"##\[|%(?!25|0A|3A|2C)|%0A::", "".join(lines))
        assert {line.count("%0A") for line in lines} == {4}


@pytest.mark.parametrize("text", ["a", "|" * 900, "😀 a " * 300], ids=["short", "pipes", "wide"])
def test_huge_diff_is_bounded_and_keeps_the_likely_finding(text):
    result = make_result(lambda: text, 2000, 500)
    summary = render_text(markdown.render_markdown_check, result)
    assert len(summary.encode()) < 60_000
    assert all(part in summary for part in ("### Likely", "more changes", "more findings"))
    assert "450 more findings" in render_text(github.render_github_check, result)


def test_long_values_are_shown_where_they_differ():
    change = Change("a", "updated", "same " * 200 + "Redis", "same " * 200 + "Valkey")
    assert "Valkey" in render_text(
        markdown.render_markdown_check, CheckResult("x", "main", (change,), ())
    )


def test_disputed_words_are_marked():
    make_place = Place("a", "kb/a.md", 3, "Try 15 times, 5 s apart", ("5",))
    finding = Finding(
        "1234abcd", "conflict", "likely", ("a",), "They differ", (make_place,), "kb edit a"
    )
    summary = render_text(markdown.render_markdown_check, CheckResult("x", None, (), (finding,)))
    assert "`kb/a.md:3`: Try 15 times, <b>5</b> s apart" in summary


def test_review_workflow_with_github_and_markdown_formats(shell, repo):
    shell("set", "queue.broker", "RabbitMQ")
    shell("set", "runbooks.stuck-orders", "When orders stall, restart the RabbitMQ consumers.")
    run_git(repo, "switch", "-qc", "sqs")
    shell("set", "queue.broker", "Amazon SQS", "--why", "No cluster to run")
    annotations, summary = (shell("check", "--format", name) for name in ("github", "markdown"))
    assert annotations.code == summary.code == 1
    assert annotations.out.startswith("::error file=kb/runbooks/stuck-orders.md,line=1,")
    assert "| `queue.broker` | RabbitMQ | Amazon SQS | No cluster to run |" in summary.out
    id = re.search(r"kb resolve (\w+) --accept", summary.out)[1]
    assert shell("resolve", id, "--accept", "--why", "Orders move last").code == 0
    assert shell("check", "--format", "markdown").out.startswith("## kb check passed")
    assert shell("check", "--format", "markdown", "--json").code == 2


def test_split_at_words_prefers_whole_words():
    assert split_at_words("15 tries, 5 apart", ["5"]) == ["15 tries, ", "5", " apart"]
    assert split_at_words("5s at most", ["5", ""]) == ["", "5", "s at most"]
    assert split_at_words("a.c", []) == ["a.c"]
