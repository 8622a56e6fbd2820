"""Classifying a repository's files by path."""

import re
from functools import lru_cache

_CACHED_PATHS = 20_000

_LOCKFILE_SUFFIXES = (
    *(".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", ".lock.yml"),
    *("npm-shrinkwrap.json", ".sum", ".resolved"),
)
_PROSE_EXTENSIONS = (
    *("md", "mdx", "mdc", "markdown", "rst", "adoc", "asciidoc", "org", "pod", "rdoc", "tex"),
    *("texi", "texinfo", "man", "mdoc", "roff", "ronn", "Rd"),
)
_MAN_PAGE = re.compile(r"\.(?<!\d\.)[1-9](?:pm|ssl|[mpx])?(?:\.in|\.scd|\.txt|\.html)?$")
_DATA_EXTENSIONS = (
    *("svg", "map", "min.js", "min.css", "snap", "patch", "diff", "csv", "log", "po", "png"),
    *("jpg", "jpeg", "gif", "ico", "webp", "pdf", "woff", "woff2", "ttf", "zip", "gz", "jar"),
)
_NON_CODE_SUFFIXES = (
    *_LOCKFILE_SUFFIXES,
    *(f".{extension}" for extension in (*_PROSE_EXTENSIONS, *_DATA_EXTENSIONS)),
    *("ignore", ".cursorrules", ".clinerules", ".windsurfrules", "CHANGELOG", "llms.txt"),
    *("llms-full.txt", "README", "README.txt", "CHANGES", "CHANGES.txt", "NEWS", "ChangeLog"),
)

_CONFIGURATION_SUFFIXES = (
    *(".toml", ".yaml", ".yml", ".json", ".jsonc", ".json5", ".ini", ".cfg", ".conf"),
    *(".properties", ".xml", ".env", ".example", ".txt"),
)
_SCRIPT_SUFFIXES = (".sh", ".bash", ".ps1", ".bat", ".mk", ".just", ".rake", ".gradle", ".kts")
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__mocks__|testdata|fixtures?|e2e|\w+Test)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests\.rs)$|(?:[._-](?:test|spec)|Tests?)\.\w+$"
)
_EXAMPLE_PATH = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|docs?|vendor|third.party)/")


@lru_cache(_CACHED_PATHS)
def is_code(path: str) -> bool:
    """Whether a file's content is evidence of what exists: not prose, a lockfile or data."""
    return not (path.endswith(_NON_CODE_SUFFIXES) or _MAN_PAGE.search(path))


def is_configuration(path: str) -> bool:
    return path.endswith(_CONFIGURATION_SUFFIXES) or path.rpartition("/")[2].startswith(".")


def is_script(path: str) -> bool:
    """Whether a file runs other programs: a shell script, or a build file such as `Makefile`."""
    return path.endswith(_SCRIPT_SUFFIXES) or "." not in path.rpartition("/")[2]


def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


@lru_cache(_CACHED_PATHS)
def is_auxiliary(path: str) -> bool:
    """Whether a file is a test, an example or vendored, so does not define the product."""
    return is_test(path) or _EXAMPLE_PATH.search(path) is not None
