"""Gradle build scripts, version catalogs and wrapper properties."""

import re
from collections.abc import Iterator

from .declarations import DEPENDENCY, TOOLCHAIN, Declaration, create_task
from .lines import read_indented_body, split_logical_lines
from .nodes import Node, load_toml

_COMMENT = re.compile(r"""("[^"\n]*+"|'[^'\n]*+')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_TASK = re.compile(
    r"""\b(?:tasks\.(?:register|create)|task)(?:<[\w.]++>)?[\s(]++["']([\w:-]++)["']"""
    r"|^\s*+task[\s(]++(\w++)|\bval\s++(\w++)(?::\s*+[\w<>]++)?\s++by\s++tasks\.(?:register|creat)ing"
)
_COORDINATES = re.compile(r"""["']([A-Za-z][\w.-]*+:[\w.-]++)(?::([^"':@]*+)[^"']*+)?["']""")
_CONFIGURATION = re.compile(
    r"(?i)implementation|api\b|compile|runtime|classpath|processor|kapt|ksp|platform"
)
_MAP_NOTATION = re.compile(r"""\b(group|name|version)\s*+[:=]\s*+["']([^"']++)["']""")
_PLUGIN = re.compile(
    r"""\b(id|kotlin)[\s(]++["']([\w.-]++)["']\)?(?:\s++version[\s(]++["']([^"'$]++)["'])?"""
)
_JAVA_VERSION = re.compile(
    r"\b(?:jvmToolchain|JavaLanguageVersion\.of|sourceCompatibility)[\s(=\"']++"
    r"(?:JavaVersion\.VERSION_)?(\d[\d._]*+)"
)


def parse_build_script(path: str, text: str) -> Iterator[Declaration]:
    text = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    lines = list(split_logical_lines(text))
    for index, (number, line) in enumerate(lines):
        if match := _TASK.search(line):
            body = f"{line[match.end() :]} {read_indented_body(lines, index)}".lstrip(") {")
            yield create_task("gradle", match[1] or match[2] or match[3], body, number)
        elif match := _JAVA_VERSION.search(line):
            yield Declaration(TOOLCHAIN, "java", match[1].replace("_", "."), number)
        elif (match := _PLUGIN.search(line)) and not _CONFIGURATION.search(line, 0, match.start()):
            name = match[2] if match[1] == "id" else f"org.jetbrains.kotlin.{match[2]}"
            yield Declaration(DEPENDENCY, name, match[3] or "", number)
            if match[3] and name.startswith("org.jetbrains.kotlin."):
                yield Declaration(TOOLCHAIN, "kotlin", match[3], number)
        elif _CONFIGURATION.search(line):
            for name, version in _COORDINATES.findall(line):
                yield Declaration(DEPENDENCY, name, "" if "$" in version else version, number)
            fields = dict(_MAP_NOTATION.findall(line))
            if "group" in fields and "name" in fields:
                name = f"{fields['group']}:{fields['name']}"
                yield Declaration(DEPENDENCY, name, fields.get("version", ""), number)


def _read_rich_version(node: Node) -> str:
    return (
        node.text
        or node.get("strictly").text
        or node.get("require").text
        or node.get("prefer").text
    )


def parse_version_catalog(path: str, text: str) -> Iterator[Declaration]:
    root = load_toml(text)
    versions = {}
    for node in root.get_entries("versions"):
        versions[node.key] = _read_rich_version(node)
        yield Declaration(DEPENDENCY, node.key, versions[node.key], node.line)
    for section, segment_count in (("libraries", 2), ("plugins", 1)):
        for node in root.get_entries(section):
            notation = node.text or node.get("module").text or node.get("id").text
            segments = (notation or f"{node.get('group').text}:{node.get('name').text}").split(":")
            version = (
                "".join(segments[segment_count : segment_count + 1])
                or _read_rich_version(node.get("version"))
                or versions.get(node.get("version", "ref").text, "")
            )
            yield Declaration(
                DEPENDENCY, ":".join(segments[:segment_count]).strip(":"), version, node.line
            )


def parse_wrapper(path: str, text: str) -> Iterator[Declaration]:
    """Yield only the Gradle version in `distributionUrl`, as a toolchain."""
    for number, line in split_logical_lines(text):
        if match := re.match(r"distributionUrl.*gradle-(\d[\w.-]{0,40})-(?:bin|all)\.zip", line):
            yield Declaration(TOOLCHAIN, "gradle", match[1], number)
