"""The Go module file."""

from collections.abc import Iterator

from .declarations import DEPENDENCY, PACKAGE, TOOLCHAIN, Declaration


def parse_go_mod(path: str, text: str) -> Iterator[Declaration]:
    """Yield the module, Go version, tools and requirements, except `// indirect` ones."""
    block: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        code, _, comment = line.partition("//")
        match block + code.replace("(", " ( ").replace('"', "").split():
            case [directive, "("]:
                block = [directive]
            case [_, ")"]:
                block = []
            case ["module", name]:
                yield Declaration(PACKAGE, name, "", number)
            case ["go", version]:
                yield Declaration(TOOLCHAIN, "go", version, number)
            case ["require", name, version] if not comment.strip().startswith("indirect"):
                yield Declaration(DEPENDENCY, name, version, number)
            case ["tool", name]:
                yield Declaration(DEPENDENCY, name, "", number)
