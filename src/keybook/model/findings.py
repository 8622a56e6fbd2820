"""The checker's input and output types: changes and findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from keybook.model.line_edits import count_removed_lines

LIKELY = "likely"
POSSIBLE = "possible"
PAIRWISE_RULES = ("conflict", "stale", "duplicate")
UNSUPPRESSIBLE_RULES = ("secret", "malformed")
"""An ignore comment has no effect on their findings, and no report suggests accepting them."""


@dataclass(frozen=True)
class Change:
    """A change to one key. `action` is `created`, `updated` or `deleted`."""

    key: str
    action: str
    old: str | None
    new: str | None
    why: str | None = None
    fields: tuple[str, ...] = ()
    """The names of the fields that changed, excluding `why` and `source`."""
    removed_names: tuple[str, ...] = field(default=(), repr=False, metadata={"json": False})
    """The normalized title, name and aliases that the memory no longer has."""
    removed_lines: int = field(init=False)
    """The number of lines of `old` that are not in `new`."""
    added_lines: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "removed_lines", count_removed_lines(self.old, self.new))
        object.__setattr__(self, "added_lines", count_removed_lines(self.new, self.old))


@dataclass(frozen=True)
class Place:
    """A location that a finding refers to. `path` is relative to the repository root."""

    key: str
    path: str
    line: int
    text: str
    words: tuple[str, ...] = ()
    columns: tuple[int, ...] = ()
    """The zero-based offsets in the file's line at which a finding's `replacement` applies."""


@dataclass(frozen=True)
class Replacement:
    """The edit that repairs a finding's first place: `old` becomes `new` at its `columns`."""

    old: str
    new: str


@dataclass(frozen=True)
class Finding:
    """A problem in a memory or an instruction file. Only a `likely` one fails `kb check`."""

    id: str
    rule: str
    confidence: str
    keys: tuple[str, ...]
    message: str
    places: tuple[Place, ...]
    fix: str
    weight: float = 1.0
    """The strength of the evidence, from 0 to 1. It orders findings of equal confidence."""
    replacement: Replacement | None = None
    """Set where the code shows exactly one correction. `kb check --fix` applies it."""

    @property
    def suspect_keys(self) -> tuple[str, ...]:
        """The keys whose values may be wrong. For a `stale` finding, only the outdated memory."""
        return self.keys[:1] if self.rule == "stale" else self.keys


def compute_finding_id(rule: str, places: Iterable[Place]) -> str:
    """Return a hash of `rule` and the keys and texts of `places`, independent of line numbers."""
    import hashlib

    claims = sorted(f"{place.key or place.path}\0{place.text}" for place in places)
    return hashlib.sha256("\0".join([rule, *claims]).encode()).hexdigest()[:8]
