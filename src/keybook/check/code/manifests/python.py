"""Manifests of Python packaging tools and task runners."""

import re
import warnings
from collections.abc import Iterator

from .declarations import DEPENDENCY, TOOLCHAIN, Declaration, create_task
from .lines import split_logical_lines
from .nodes import (
    Node,
    declare_package,
    declare_tasks,
    declare_value,
    declare_versions,
    load_ini,
    load_toml,
)

_REQUIREMENT = re.compile(
    r"\s*+([A-Za-z0-9][\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+(?:\(?([<>=!~][^;#)]*+)|[@;#]|--|$)"
)
MAX_ENVIRONMENT_COUNT = 1000
MAX_ENVIRONMENT_LENGTH = 500


def _declare_requirement(requirement: str, line: int) -> Iterator[Declaration]:
    """Yield the dependency without extras or markers; nothing if `requirement` is invalid."""
    if match := _REQUIREMENT.match(requirement):
        yield Declaration(DEPENDENCY, match[1], (match[2] or "").partition(" --")[0].strip(), line)


def _declare_requirements(nodes: list[Node]) -> Iterator[Declaration]:
    """Yield a dependency for each of `nodes` that is a valid requirement string."""
    for node in nodes:
        yield from _declare_requirement(node.text, node.line)


def _split_option(node: Node) -> list[Node]:
    """Return one child node for each line of the INI value `node`."""
    return [node.create_child("", line) for line in node.text.split("\n")]


def parse_pyproject(path: str, text: str) -> Iterator[Declaration]:
    root = load_toml(text)
    project, tool, poetry = root.get("project"), root.get("tool"), root.get("tool", "poetry")
    yield from (declare_package(project), declare_package(poetry))
    yield from declare_value(TOOLCHAIN, "python", project.get("requires-python"))
    extras = project.get_entries("optional-dependencies")
    groups = root.get_entries("dependency-groups") + tool.get_entries("pdm", "dev-dependencies")
    for node in (
        project.get("dependencies"),
        root.get("build-system", "requires"),
        tool.get("uv", "dev-dependencies"),
        *extras,
        *groups,
    ):
        yield from _declare_requirements(node.get_items())
    for table in (poetry, *poetry.get_entries("group")):
        for node in table.get_entries("dependencies") + table.get_entries("dev-dependencies"):
            yield from declare_versions([node], TOOLCHAIN if node.key == "python" else DEPENDENCY)
    yield from declare_tasks("python-extra", extras + poetry.get_entries("extras"))
    yield from declare_tasks("python-group", groups + poetry.get_entries("group"))
    for table in (project.get("scripts"), project.get("gui-scripts"), poetry.get("scripts")):
        yield from declare_tasks("bin", table.get_entries())
    yield from declare_tasks("poe", tool.get_entries("poe", "tasks"))
    yield from declare_tasks(
        "pdm", [node for node in tool.get_entries("pdm", "scripts") if node.key != "_"]
    )
    for environment in tool.get_entries("hatch", "envs"):
        prefix = (
            "" if environment.key == "default" else f"{environment.key[:MAX_ENVIRONMENT_LENGTH]}:"
        )
        for task in declare_tasks("hatch", environment.get_entries("scripts")):
            yield task._replace(name=prefix + task.name)


def parse_requirements(path: str, text: str) -> Iterator[Declaration]:
    """Yield a dependency for each named requirement, skipping options, paths and bare URLs."""
    for number, line in split_logical_lines(text):
        yield from _declare_requirement(line, number)


def parse_setup_cfg(path: str, text: str) -> Iterator[Declaration]:
    root = load_ini(text)
    yield declare_package(root.get("metadata"))
    yield from declare_value(TOOLCHAIN, "python", root.get("options", "python_requires"))
    extras = root.get_entries("options.extras_require")
    yield from declare_tasks("python-extra", extras)
    for node in (root.get("options", "install_requires"), *extras):
        yield from _declare_requirements(_split_option(node))
    for node in _split_option(root.get("options.entry_points", "console_scripts")):
        name, separator, target = node.text.partition("=")
        if separator:
            yield create_task("bin", name.strip(), target, node.line)


def parse_pipfile(path: str, text: str) -> Iterator[Declaration]:
    root = load_toml(text)
    yield from declare_versions(root.get_entries("packages") + root.get_entries("dev-packages"))
    yield from declare_value(TOOLCHAIN, "python", root.get("requires", "python_version"))


def _expand_environments(text: str) -> Iterator[str]:
    """Expand a tox environment list such as `py{311,312}, lint`."""
    for match in re.finditer(r"(?:[\w.-]|\{[^{}]*+\})++", re.sub(r"#.*", "", text)):
        names = [""]
        for index, part in enumerate(re.split(r"[{}]", match[0])):
            factors = part.split(",") if index % 2 else [part]
            if (
                len(names) * len(factors) > MAX_ENVIRONMENT_COUNT
                or len(match[0]) > MAX_ENVIRONMENT_LENGTH
            ):
                raise ValueError("tox environment list exceeds the expansion limits.")
            names = [name + factor.strip() for name in names for factor in factors]
        yield from names


def parse_tox_ini(path: str, text: str) -> Iterator[Declaration]:
    """Yield only a task for each tox environment; raise above `MAX_ENVIRONMENT_COUNT`."""
    root = load_ini(text)
    sources = [
        (node.text, "", node.line)
        for node in (root.get("tox", "envlist"), root.get("tox", "env_list"))
    ]
    for section in root.get_entries():
        if section.key.startswith("testenv:"):
            sources.append(
                (section.key.removeprefix("testenv:"), section.get("commands").text, section.line)
            )
    tasks = {}
    for pattern, body, line in sources:
        for name in _expand_environments(pattern):
            tasks[name] = create_task("tox", name, body, line)
            if len(tasks) > MAX_ENVIRONMENT_COUNT:
                raise ValueError(f"tox.ini has more than {MAX_ENVIRONMENT_COUNT} environments.")
    yield from tasks.values()


def parse_noxfile(path: str, text: str) -> Iterator[Declaration]:
    """Yield a task for each function with a `session` decorator, without running `text`."""
    import ast

    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text)
    for function in ast.walk(module):
        if not isinstance(function, ast.FunctionDef):
            continue
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if ast.unparse(call.func).rpartition(".")[2] == "session":
                name = function.name
                for keyword in call.keywords:
                    if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                        name = str(keyword.value.value)
                yield create_task(
                    "nox", name, " ".join(map(ast.unparse, function.body)), function.lineno
                )
