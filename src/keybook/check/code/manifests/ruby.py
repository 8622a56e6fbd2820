"""Manifests of Bundler, RubyGems and Rake."""

import re
from collections.abc import Iterator

from .declarations import DEPENDENCY, PACKAGE, TOOLCHAIN, Declaration, create_task
from .lines import get_indentation, read_indented_body, split_logical_lines

_STRING = re.compile(r"""["']([^"']*+)["']""")
_DEPENDENCY = re.compile(r"(?:gem|\w+\.add_(?:runtime_|development_)?dependency)[\s(]++(?=[\"'])")
_ATTRIBUTE = re.compile(r"\w+\.(name|version|required_ruby_version|executables?)\s*(?:=|<<)\s*(.*)")
_RAKE_NAME = r"""(?:[\s(]++:?["']([^"']++)["']|[\s(]++:(\w++)|[\s(]++(\w++):(?!:))"""
_NAMESPACE = re.compile(rf"namespace{_RAKE_NAME}")
_TASK = re.compile(rf"(?:multi)?task{_RAKE_NAME}")
_TASK_CLASS = re.compile(rf"(?:\w++\s*=\s*)?([\w:]*Task)\.(?:new|create)\b{_RAKE_NAME}?")
_DEFAULT_TASK_NAMES = {
    "RSpec": "spec",
    "RuboCop": "rubocop",
    "YARD": "yard",
    "TestTask": "test",
    "RDoc": "rdoc",
}
MAX_NAMESPACE_LENGTH = 200


def _join_constraints(strings: list[str]) -> str:
    """Join with commas only the `strings` that start with a digit or a version operator."""
    return ", ".join(string for string in strings if re.match(r"[\d<>=~!]", string))


def parse_gems(path: str, text: str) -> Iterator[Declaration]:
    """Yield the dependencies, Ruby version, executables and package that are string literals."""
    package = Declaration(PACKAGE, "")
    for number, line in split_logical_lines(text):
        line = re.split(r"\s(?:#|if\b|unless\b)", line.strip(), maxsplit=1)[0]
        # Keyword arguments such as `tag:` are not version constraints.
        strings = _STRING.findall(re.split(r",\s*+(?:\w++:|:\w)", line, maxsplit=1)[0])
        if _DEPENDENCY.match(line) and strings and "#{" not in strings[0]:
            yield Declaration(DEPENDENCY, strings[0], _join_constraints(strings[1:]), number)
        elif re.match(r"ruby[\s(]+[\"']|\w+\.required_ruby_version\b", line) and strings:
            yield Declaration(TOOLCHAIN, "ruby", _join_constraints(strings), number)
        elif match := _ATTRIBUTE.match(line):
            if words := re.match(r"%w[\[({]([^\])}]*)", match[2]):
                strings = words[1].split()
            elif not re.match(r"\[?\s*[\"']", match[2]) or not strings or "#{" in line:
                continue
            if match[1].startswith("executable"):
                yield from (create_task("bin", name, "", number) for name in strings)
            elif match[1] == "name":
                package = package._replace(name="".join(strings[:1]), line=number)
            elif match[1] == "version":
                package = package._replace(value="".join(strings[:1]))
    yield package


def parse_rakefile(path: str, text: str) -> Iterator[Declaration]:
    """Yield the tasks in `text`. Indentation determines where a namespace ends."""
    lines = list(split_logical_lines(text))
    namespaces = [(-1, "")]
    for index, (number, line) in enumerate(lines):
        code = line.strip()
        if not code or code.startswith("#"):
            continue
        while namespaces[-1][0] >= get_indentation(line):
            namespaces.pop()
        prefix = namespaces[-1][1]
        match = _NAMESPACE.match(code) or _TASK.match(code) or _TASK_CLASS.match(code)
        if not match:
            continue
        name = re.sub(r"#\{[^{}]*+\}", "%", "".join(filter(None, match.groups()[-3:])))
        if match.re is _NAMESPACE:
            namespaces.append((get_indentation(line), f"{prefix}{name}:"[:MAX_NAMESPACE_LENGTH]))
            continue
        task_class = match[1] if match.re is _TASK_CLASS else ""
        name = name or next(
            (default for part, default in _DEFAULT_TASK_NAMES.items() if part in task_class), ""
        )
        arguments = code[match.end() :].removesuffix(" do").lstrip(") =>")
        if name:
            body = f"{task_class} {arguments} {read_indented_body(lines, index)}"
            yield create_task("rake", prefix + name, body, number)
