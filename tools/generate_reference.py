"""Render docs/python-reference.md from the signatures and docstrings of the public API."""

import ast
import dataclasses
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import keybook

MAX_SIGNATURE_WIDTH = 100


class Docstring(NamedTuple):
    """A Google-style docstring. `arguments` and `raises` map each name to its description."""

    description: str
    arguments: dict[str, str]
    returns: str
    raises: dict[str, str]


def parse_docstring(text: str) -> Docstring:
    """Split `text`, which is already dedented, at its Args, Returns and Raises headings."""
    description, *parts = re.split(r"^(Args|Returns|Raises):\n", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], map(textwrap.dedent, parts[1::2]), strict=True))
    return Docstring(
        description.strip(),
        _parse_entries(sections.get("Args", "")),
        _join_lines(sections.get("Returns", "")),
        _parse_entries(sections.get("Raises", "")),
    )


def _parse_entries(section: str) -> dict[str, str]:
    entries = re.findall(r"^([\w*]+): (.*(?:\n +.*)*)", section, flags=re.MULTILINE)
    return {name: _join_lines(text) for name, text in entries}


def _join_lines(text: str) -> str:
    return " ".join(text.split())


def list_public_functions() -> dict[str, Any]:
    """Return the methods and properties of `KnowledgeBase`, and `check_repository`, by name."""
    functions = {
        f"KnowledgeBase.{name}": getattr(member, "fget", getattr(member, "__func__", member))
        for name, member in vars(keybook.KnowledgeBase).items()
        if not name.startswith("_")
    }
    return functions | {"check_repository": keybook.check_repository}


def _parse_definition(definition: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(definition))).body[0]


def _format_signature(name: str, function: Any) -> str:
    """Return the signature as the source annotates it, without `self` or `cls`."""
    node = _parse_definition(function)
    returns = ast.unparse(node.returns)
    if "property" in map(ast.unparse, node.decorator_list):
        return f"{name}: {returns}"
    node.args.args = [each for each in node.args.args if each.arg not in ("self", "cls")]
    text = re.sub(r"(?<=\S)=(?=\S)", " = ", ast.unparse(node.args))
    parameters = re.split(r", (?=\*|\w+: )", text)
    lines = [f"{name}({parameters[0]}"]
    for parameter in parameters[1:]:
        if len(lines[-1]) + len(parameter) + len(returns) + 7 > MAX_SIGNATURE_WIDTH:
            lines[-1] += ","
            lines.append(f"    {parameter}")
        else:
            lines[-1] += f", {parameter}"
    return "\n".join(lines) + f") -> {returns}"


def _render_function(name: str, function: Any) -> Iterator[str]:
    docstring = parse_docstring(inspect.getdoc(function) or "")
    yield f"### `{name}`"
    yield f"```py\n{_format_signature(name.rpartition('.')[2], function)}\n```"
    yield docstring.description
    yield "\n".join(f"- `{argument}`: {text}" for argument, text in docstring.arguments.items())
    if docstring.returns:
        yield f"**Returns:** {docstring.returns}"
    if docstring.raises:
        errors = (f"`{error}`: {text}" for error, text in docstring.raises.items())
        yield f"**Raises** {' '.join(errors)}"


def _render_errors(errors: list[Any]) -> str:
    rows = ["| Error | Base | `code` | Exit code | Meaning |", "|---|---|---|--:|---|"]
    for error in sorted(errors, key=lambda each: (len(each.__mro__), each.exit_code)):
        summary = _join_lines((inspect.getdoc(error) or "").partition("\n\n")[0])
        names = f"`{error.__name__}` | `{error.__base__.__name__}` | `{error.code}`"
        rows.append(f"| {names} | {error.exit_code} | {summary} |")
    return "\n".join(rows)


def _is_result_type(candidate: object) -> bool:
    return (
        isinstance(candidate, type)
        and candidate.__module__.startswith("keybook.")
        and (dataclasses.is_dataclass(candidate) or issubclass(candidate, tuple))
    )


def _collect_result_types(candidates: list[Any]) -> list[Any]:
    """Return the result types among `candidates`, with their bases and their fields' types."""
    result_types = list(filter(_is_result_type, candidates))
    for result_type in result_types:  # The list grows during the iteration.
        namespace, node = vars(sys.modules[result_type.__module__]), _parse_definition(result_type)
        annotations = [each.annotation for each in node.body if isinstance(each, ast.AnnAssign)]
        for name in re.findall(r"\w+", " ".join(map(ast.unparse, [*node.bases, *annotations]))):
            if _is_result_type(nested := namespace.get(name)) and nested not in result_types:
                result_types.append(nested)
    return sorted(result_types, key=lambda each: each.__name__)


def _render_result_type(result_type: Any) -> Iterator[str]:
    node = _parse_definition(result_type)
    is_exported = node.name in dir(keybook)  # The methods of other types are internal.
    members = []
    for statement, following in pairwise([*node.body, None]):
        if isinstance(statement, ast.AnnAssign):
            name, text = ast.unparse(statement.target), ""
            label = f"{name}: {ast.unparse(statement.annotation)}".replace("'", "")
            if isinstance(following, ast.Expr):
                text = ast.literal_eval(following.value)
        elif isinstance(statement, ast.FunctionDef) and statement.returns and is_exported:
            name, text = statement.name, ast.get_docstring(statement) or ""
            separator = ": " if statement.decorator_list else f"({_list_arguments(statement)}) -> "
            label = f"{name}{separator}{ast.unparse(statement.returns)}"
        else:
            continue
        if not name.startswith("_"):
            members.append(f"- `{label}`" + (f": {_join_lines(text)}" if text else ""))
    bases = [base.__name__ for base in result_type.__bases__ if _is_result_type(base)]
    inheritance = "".join(f" It also has the fields of `{base}`." for base in bases)
    yield f"### `{node.name}`"
    yield f"{ast.get_docstring(node) or ''}{inheritance}".strip()
    yield "\n".join(members)


def _list_arguments(method: ast.FunctionDef) -> str:
    return ", ".join(each.arg for each in method.args.args[1:])


def render_python_reference(notice: str) -> str:
    """Return the page as Markdown, with `notice` in a comment below its title."""
    exports = [getattr(keybook, name) for name in dir(keybook)]
    errors = [each for each in exports if isinstance(each, type) and issubclass(each, Exception)]
    blocks = ["# Python reference", f"<!-- {notice} -->", "For examples, see [Python](python.md)."]
    blocks += ["## Methods and functions", inspect.getdoc(keybook.KnowledgeBase) or ""]
    for name, function in list_public_functions().items():
        blocks += _render_function(name, function)
    blocks += ["## Errors", _render_errors(errors), "## Result types"]
    for result_type in _collect_result_types(exports):
        blocks += _render_result_type(result_type)
    return "\n\n".join(filter(None, blocks)) + "\n"
