"""The Maven project file."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from .declarations import DEPENDENCY, PACKAGE, TOOLCHAIN, Declaration, create_task
from .nodes import LineIndex

_JAVA_PROPERTIES = ("maven.compiler.release", "maven.compiler.source", "java.version")
MAX_PROPERTY_DEPTH = 4
MAX_VALUE_LENGTH = 256


def parse_pom(path: str, text: str) -> Iterator[Declaration]:
    if "<!ENTITY" in text:
        raise ValueError("XML entity declarations are not supported.")
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    properties = {
        element.tag: (element.text or "").strip() for element in root.iterfind("properties/*")
    }
    for key in ("groupId", "version"):
        properties[f"project.{key}"] = root.findtext(key) or root.findtext(f"parent/{key}", "")
    line_index = LineIndex(text)

    def resolve_properties(value: str) -> str:
        """Expand `${name}` in the truncated `value`; return "" if any stays unresolved."""
        for _ in range(MAX_PROPERTY_DEPTH):
            value = re.sub(
                r"\$\{([^${}]++)\}",
                lambda match: properties.get(match[1], match[0])[:MAX_VALUE_LENGTH],
                value[:MAX_VALUE_LENGTH],
            )
        return "" if "${" in value else value.strip()

    def read_child(element: ElementTree.Element, tag: str) -> str:
        """Return the text of `tag` with properties expanded; "" if missing or unresolved."""
        return resolve_properties(element.findtext(tag, ""))

    def declare_name(kind: str, name: str, version: str, word: str) -> Declaration:
        return Declaration(kind, name, version, line_index.find_line(word, 1, is_key=False))

    name = read_child(root, "artifactId")
    yield declare_name(PACKAGE, name, read_child(root, "version"), name)
    for key in (*_JAVA_PROPERTIES, "kotlin.version"):
        if version := resolve_properties(properties.get(key, "")):
            line = text.count("\n", 0, max(text.find(f"<{key}>"), 0)) + 1
            yield Declaration(
                TOOLCHAIN, "java" if key in _JAVA_PROPERTIES else "kotlin", version, line
            )
    for profile in root.iterfind("profiles/profile"):
        name = read_child(profile, "id")
        yield create_task("maven-profile", name, "", line_index.find_line(name, 1, is_key=False))
    for element in root.iter():
        if element.tag in ("parent", "dependency", "plugin") and (
            name := read_child(element, "artifactId")
        ):
            group = read_child(element, "groupId") or "org.apache.maven.plugins"
            yield declare_name(DEPENDENCY, f"{group}:{name}", read_child(element, "version"), name)
            for tag in ("release", "source") if name == "maven-compiler-plugin" else ():
                if version := read_child(element, f"configuration/{tag}"):
                    yield declare_name(TOOLCHAIN, "java", version, name)
