"""Parse build manifests into declarations of tasks, dependencies, toolchains and packages."""

import re
from importlib import import_module

from .declarations import DEPENDENCY, PACKAGE, TASK, TOOLCHAIN, Declaration

__all__ = [
    "DEPENDENCY",
    "PACKAGE",
    "TASK",
    "TOOLCHAIN",
    "Declaration",
    "is_manifest",
    "parse_manifest",
]

# Each parser, as `module.function`, with a regular expression for the last path segments.
_PARSERS = {
    "make.parse_makefile": r"(?:GNUm|M|m)akefile|[^/]+\.mk",
    "just.parse_justfile": r"\.?[Jj]ustfile|[^/]+\.just",
    "taskfile.parse_taskfile": r"[Tt]askfile(?:\.dist)?\.ya?ml",
    "mise.parse_config": r"\.?mise(?:\.[\w-]+)?\.toml|\.?mise/config\.toml",
    "javascript.parse_package_json": r"package\.json",
    "javascript.parse_pnpm_workspace": r"pnpm-workspace\.yaml",
    "javascript.parse_deno_json": r"deno\.jsonc?",
    "python.parse_pyproject": r"pyproject\.toml",
    "python.parse_requirements": r"(?:requirements[^/]*|requirements/[^/]+)\.txt",
    "python.parse_setup_cfg": r"setup\.cfg",
    "python.parse_pipfile": r"Pipfile",
    "python.parse_tox_ini": r"tox\.ini",
    "python.parse_noxfile": r"noxfile\.py",
    "go.parse_go_mod": r"go\.mod",
    "rust.parse_cargo_toml": r"Cargo\.toml",
    "rust.parse_cargo_config": r"\.cargo/config(?:\.toml)?",
    "rust.parse_toolchain": r"rust-toolchain(?:\.toml)?",
    "ruby.parse_gems": r"Gemfile|[^/]+\.gemspec",
    "ruby.parse_rakefile": r"[Rr]akefile|[^/]+\.rake",
    "maven.parse_pom": r"pom\.xml",
    "gradle.parse_build_script": r"build\.gradle(?:\.kts)?",
    "gradle.parse_version_catalog": r"[^/]+\.versions\.toml",
    "gradle.parse_wrapper": r"gradle-wrapper\.properties",
    "php.parse_composer_json": r"composer\.json",
    "pre_commit.parse_config": r"\.pre-commit-config\.ya?ml",
    "docker.parse_compose": r"(?:docker-)?compose(?:[.-][\w.-]+)?\.ya?ml",
    "docker.parse_dockerfile": (
        r"(?:Docker|Container)file(?:[.-][\w-]+)?(?<!\.md)(?<!ignore)|[^/]+\.[Dd]ockerfile"
    ),
    "toolchains.parse_version_file": r"\.nvmrc|\.(?:python|node|ruby|java|go|bun)-version",
    "toolchains.parse_tool_versions": r"\.tool-versions",
}
_PARSER_NAMES = tuple(_PARSERS)
_FILE_PATTERN = re.compile("|".join(f"({pattern})" for pattern in _PARSERS.values()))
_MISE_TASK_PATTERN = re.compile(r"(?:^|/)\.?mise[-/]tasks/(?!.*\.(?:md|toml)$)[^.]")


def _find_parser(path: str) -> str | None:
    directory, _, name = path.rpartition("/")
    match = _FILE_PATTERN.fullmatch(name)
    if not match and directory.endswith(("mise", ".cargo", "requirements")):
        match = _FILE_PATTERN.fullmatch(f"{directory.rpartition('/')[2]}/{name}")
    if match and match.lastindex:
        return _PARSER_NAMES[match.lastindex - 1]
    if "mise" in directory and _MISE_TASK_PATTERN.search(path):
        return "mise.parse_file_task"
    return None


def is_manifest(path: str) -> bool:
    """Return whether a parser exists for `path`, a POSIX path relative to the repository."""
    return _find_parser(path) is not None


def parse_manifest(path: str, text: str) -> tuple[Declaration, ...] | None:
    """Return the declarations in `text`, or None if it is invalid or `path` has no parser.

    A name occurs more than once if the manifest declares it in several sections.
    """
    parser_name = _find_parser(path)
    if parser_name is None:
        return None
    module_name, _, function_name = parser_name.partition(".")
    parser = getattr(import_module(f"{__name__}.{module_name}"), function_name)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        return tuple(dict.fromkeys(item for item in parser(path, text) if item.name))
    except Exception:  # The format libraries share no exception type for invalid input.
        return None
