"""Plain help output. Boxes and type names are omitted, because they cost agents tokens."""

from collections.abc import Iterable
from typing import Any

import typer
from typer.core import TyperCommand

HelpRows = list[tuple[str, str]]

COMMON_OPTIONS_HEADING = "Common options"


class PlainHelpCommand(TyperCommand):
    """A command whose `--help` is formatted by `write_help`."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        write_help(formatter, format_usage(self), self.help, describe_parameters(self).items())


def format_usage(command: Any) -> str:
    names = (_format_label(p) for p in command.params if p.param_type_name == "argument")
    return " ".join(["kb", command.name, *names, "[OPTIONS]"])


def describe_parameters(command: Any) -> dict[str, HelpRows]:
    """Return the label and description of each non-hidden parameter, grouped by heading."""
    sections: dict[str, HelpRows] = {}
    for parameter in command.params:
        if parameter.hidden:
            continue
        heading = parameter.rich_help_panel or f"{parameter.param_type_name.capitalize()}s"
        default = f" Default: {parameter.default}." if parameter.default else ""
        row = (_format_label(parameter).strip("[]"), f"{parameter.help or ''}{default}")
        sections.setdefault(heading, []).append(row)
    return sections


def _format_label(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()).strip("[]")
        return name if parameter.required else f"[{name}]"
    names = ", ".join(parameter.opts)
    return names if parameter.is_flag else f"{names} {parameter.metavar or 'TEXT'}"


def write_help(
    formatter: Any, usage: str, text: str | None, sections: Iterable[tuple[str, HelpRows]]
) -> None:
    """Write a help page to `formatter`. Typer strips the styles unless stdout is a terminal."""
    formatter.write(f"{typer.style('Usage:', bold=True)} {usage}\n")
    for paragraph in (text or "").split("\n\n"):
        formatter.write_paragraph()
        if paragraph.startswith("Example"):
            formatter.write(f"{paragraph}\n")  # unwrapped, so that it can be pasted
        else:
            formatter.write_text(paragraph)
    for heading, rows in sections:
        with formatter.section(typer.style(heading, bold=True)):
            formatter.write_dl(
                [(typer.style(name, fg="cyan"), description) for name, description in rows]
            )
