"""Printing to a terminal or a pipe."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from keybook.model.errors import KeybookError
from keybook.model.sanitize import CONTROL_CHARACTER
from keybook.render.buffer import TextBuffer
from keybook.render.errors import render_error, sanitize_error


def is_terminal() -> bool:
    return sys.stdout.isatty()


@contextmanager
def _ignore_broken_pipe(stream: TextIO) -> Iterator[None]:
    """Suppress `BrokenPipeError` on `stream` (`| head`), so the command keeps its exit code."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        # Python flushes the stream again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_color_enabled() -> bool:
    return is_terminal() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_buffer(buffer: TextBuffer, *, to_stderr: bool = False) -> None:
    """Print `buffer` unless it is empty. On a terminal, truncate its `clipped_lines` to fit."""
    stream = sys.stderr if to_stderr else sys.stdout
    if not buffer.lines:
        return
    if not stream.isatty():
        with _ignore_broken_pipe(stream):
            print(buffer.to_plain_text(), file=stream)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream)
    lines = [Text.assemble(*line) for line in buffer.lines]
    for index in buffer.clipped_lines:
        *leading_spans, last_span = buffer.lines[index]
        lines[index] = Text.assemble(*leading_spans)
        lines[index].truncate(max(console.width - len(last_span[0]), 20), overflow="ellipsis")
        lines[index].append(*last_span)
    console.print(Text("\n").join(lines), soft_wrap=True)


def _convert_to_json_data(value: Any) -> Any:
    """Convert dataclasses and tuples recursively, omitting fields with metadata `json=False`."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "__dataclass_fields__"):
        fields = value.__dataclass_fields__
        value = {n: getattr(value, n) for n in fields if fields[n].metadata.get("json", True)}
    if isinstance(value, dict):
        return {name: _convert_to_json_data(item) for name, item in value.items()}
    return (
        [_convert_to_json_data(item) for item in value]
        if isinstance(value, list | tuple)
        else value
    )


def escape_control_characters(json_text: str) -> str:
    """Escape non-ASCII control characters, which JSON allows and a terminal would interpret."""
    return CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)


def print_json(result: object) -> None:
    """Print `result` as one JSON line, omitting dataclass fields with metadata `json=False`."""
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    json_text = json.dumps(_convert_to_json_data(result), ensure_ascii=not is_utf8)
    with _ignore_broken_pipe(sys.stdout):
        print(escape_control_characters(json_text))


def print_verbatim(text: str) -> None:
    """Write `text` unchanged as UTF-8 to a pipe or file. On a terminal it is sanitized."""
    if is_terminal():
        print_buffer(TextBuffer().add_line(text.removesuffix("\n")))
    else:
        with _ignore_broken_pipe(sys.stdout):
            sys.stdout.buffer.write(text.encode())


def print_error(error: KeybookError, *, as_json: bool) -> None:
    """Print `error` sanitized: to stdout if `as_json`, and otherwise to stderr."""
    if as_json:
        message, hint = sanitize_error(error)
        print_json({"error": {"code": error.code, "message": message, "hint": hint}})
    else:
        print_buffer(render_error(error), to_stderr=True)


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback `(completed, total)` that draws a bar; None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    with ExitStack() as stack:
        bars: list[Any] = []

        def update_progress(completed: int, total: int) -> None:
            if not bars and completed < total:  # avoids importing rich for a single step
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bars.extend((bar, bar.add_task(label)))
            if bars:
                bars[0].update(bars[1], completed=completed, total=total)

        yield update_progress
