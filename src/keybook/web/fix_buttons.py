"""The buttons of the Review page, which run the commands in a finding's `fix`."""

import json
from contextlib import suppress
from typing import NamedTuple

from keybook.model.errors import InvalidInputError
from keybook.model.fields import shorten_text
from keybook.model.findings import Finding
from keybook.model.hints import Suggestion, get_suggestions
from keybook.model.keys import parse_conflict_copy_key


class FixButton(NamedTuple):
    """A submit button, which sends the form field `name` with `value`."""

    name: str
    value: str
    label: str


def get_fix_buttons(finding: Finding) -> list[FixButton]:
    """Return a button that accepts `finding`, and one for each `--keep` and `replace` command."""
    names = sorted({place.key or place.path for place in finding.places})
    subject = " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
    buttons = [FixButton("accept", "true", f"Leave {subject} unchanged")]
    for suggestion in get_suggestions(finding.fix):
        match suggestion:
            case Suggestion("resolve", _, [("keep", str(kept))]):
                others = ", ".join(key for key in finding.keys if key != kept)
                verb = "discard" if any(map(parse_conflict_copy_key, finding.keys)) else "archive"
                buttons.append(FixButton("keep", kept, f"Keep {kept}, {verb} {others}"))
            case Suggestion("replace", [key, old, new]):
                is_removal = len(new) < len(old) and set(new.split()) <= set(old.split())
                change = f"Change this claim of {key} to “{shorten_text(new, 120)}”"
                label = f"Remove this claim from {key}" if is_removal else change
                buttons.append(FixButton("replace", json.dumps([key, old, new]), label))
    return buttons


def parse_replace_arguments(value: str) -> tuple[str, str, str]:
    """Return the key, old text and new text in the `value` of a `replace` button."""
    with suppress(ValueError, RecursionError):
        match json.loads(value):
            case [str(key), str(old), str(new)]:
                return key, old, new
    raise InvalidInputError(
        f"Invalid replace field {value[:80]!r}: expected a JSON list of three strings.",
        "Reload the page.",
    )
