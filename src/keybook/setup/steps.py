"""Apply or revert one step of `kb setup`. A step is one edit of one file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from keybook.setup.editors import files
from keybook.setup.editors.base import CannotEditError, CustomizedError, Editor
from keybook.setup.manifest import Manifest

_BOM = "\ufeff"


@dataclass(frozen=True)
class Step:
    target: str
    description: str
    path: Path | None
    """None if the path of the client's settings is unknown."""
    boundary: Path | None
    """The directory that symlinks must not escape; None for a user-level file."""
    editor: Editor
    may_create: bool = True
    note: str = ""

    @property
    def label(self) -> str:
        """The path as displayed, which is also the key in the manifest."""
        if not self.path:
            return "the client's own MCP settings"
        return self.path.relative_to(self.boundary).as_posix() if self.boundary else str(self.path)


@dataclass(frozen=True)
class SetupChange:
    """The outcome of one step."""

    target: str
    what: str
    path: str
    action: str
    """created, updated, unchanged, removed, absent, kept, printed, manual or failed."""
    snippet: str
    note: str


def describe_step(step: Step, action: str, note: str = "") -> SetupChange:
    """Return the outcome `action` of `step`, with the snippet that the step writes."""
    return SetupChange(
        step.target, step.description, step.label, action, step.editor.render_snippet(), note
    )


def is_step_applied(step: Step) -> bool:
    """Return whether the file of `step` contains kb's entry, customized or not."""
    try:
        text = files.read_text(files.resolve_path(step.path, step.boundary)) if step.path else None
        text = (text or "").removeprefix(_BOM)
        return step.editor.remove_entry(text, set()) != text
    except (CannotEditError, OSError) as error:
        return isinstance(error, CustomizedError)


def apply_step(step: Step, manifest: Manifest, remove: bool) -> SetupChange:
    """Apply `step`, or revert it if `remove`. Errors are reported in the result, not raised."""
    if not step.path:
        return describe_step(step, "manual", "open them from inside the client")
    try:
        return _edit_file(step, step.path, manifest, remove)
    except CustomizedError as error:
        return describe_step(step, "kept", str(error))
    except CannotEditError as error:
        return describe_step(step, "failed", str(error))
    except OSError as error:
        return describe_step(step, "failed", (error.strerror or str(error)).lower())


def _edit_file(step: Step, path: Path, manifest: Manifest, remove: bool) -> SetupChange:
    """Run the editor of `step` on `path`, preserving a BOM, and update `manifest`."""
    real_path = files.resolve_path(path, step.boundary)
    old_text = files.read_text(real_path)
    if old_text is None and not remove and not step.may_create:
        return describe_step(step, "manual", "it does not exist, and this path is unconfirmed")
    created_parts = {"file"} if old_text is None else set(manifest.created_parts[step.label])
    bom = _BOM if old_text and old_text.startswith(_BOM) else ""
    text = (old_text or "").removeprefix(bom)
    new_text = (step.editor.remove_entry if remove else step.editor.add_entry)(text, created_parts)
    if new_text == text:
        return describe_step(step, "absent" if remove else "unchanged")
    if not new_text and "file" in created_parts:
        real_path.unlink()
        created_parts.clear()
        if step.boundary:
            # An empty directory would make the client appear to be in use.
            with suppress(OSError):
                for directory in real_path.relative_to(step.boundary).parents[:-1]:
                    (step.boundary / directory).rmdir()
    else:
        files.write_text(real_path, bom + new_text)
    manifest.created_parts[step.label] = created_parts
    manifest.save()
    if remove:
        return describe_step(step, "removed")
    return describe_step(step, "created" if old_text is None else "updated", step.note)
