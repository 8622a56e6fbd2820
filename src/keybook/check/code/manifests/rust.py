"""Manifests of Cargo and rustup."""

from collections.abc import Iterator

from .declarations import TOOLCHAIN, Declaration, create_task
from .nodes import declare_package, declare_tasks, declare_value, declare_versions, load_toml


def parse_cargo_toml(path: str, text: str) -> Iterator[Declaration]:
    root = load_toml(text)
    yield declare_package(root.get("package"))
    for package in (root.get("package"), root.get("workspace", "package")):
        yield from declare_value(TOOLCHAIN, "rust", package.get("rust-version"))
        yield from declare_value(TOOLCHAIN, "edition", package.get("edition"))
    for target_type in ("bin", "example", "bench", "test"):
        for target in root.get_items(target_type):
            name = target.create_child("", target.get("name").text)
            yield create_task(f"cargo-{target_type}", name.text, target.get("path").text, name.line)
    yield from declare_tasks("cargo-feature", root.get_entries("features"))
    for table in (root, root.get("workspace"), *root.get_entries("target")):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            yield from declare_versions(nodes := table.get_entries(section))
            for node in nodes:
                if node.get("optional").value is True:
                    yield create_task("cargo-feature", node.key, f"dep:{node.key}", node.line)


def parse_cargo_config(path: str, text: str) -> Iterator[Declaration]:
    """Yield only the entries of the `alias` table, as tasks."""
    return declare_tasks("cargo", load_toml(text).get_entries("alias"))


def parse_toolchain(path: str, text: str) -> Iterator[Declaration]:
    if path.endswith(".toml") or "[toolchain]" in text:
        yield from declare_value(TOOLCHAIN, "rust", load_toml(text).get("toolchain", "channel"))
    elif text.strip():
        yield Declaration(TOOLCHAIN, "rust", text.split()[0])
