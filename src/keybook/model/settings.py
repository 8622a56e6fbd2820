"""Parsing of `kb.yaml`. A cloned file is untrusted, so no setting can run code."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from keybook.model import limits
from keybook.model.errors import InvalidInputError
from keybook.model.keys import parse_project_id
from keybook.model.sanitize import quote_value
from keybook.model.yaml_mapping import MappingError, edit_mapping, read_mapping

FILE_NAME = "kb.yaml"
FORMAT_VERSION = 1
COMMIT_MODES = ("stage", "auto", "manual")
RULE_LEVELS = ("on", "advisory", "off")


class UnsupportedFormatError(InvalidInputError):
    """The store's format `version` is newer than `FORMAT_VERSION`."""

    def __init__(self, version: int) -> None:
        super().__init__(
            f"The store has format {version}, and this kb reads up to format {FORMAT_VERSION}.",
            "Upgrade keybook.",
        )
        self.version = version


class CheckSettings(NamedTuple):
    """The `check` section. `kinds` and `scopes` use the format of the checker's data files."""

    rules: tuple[tuple[str, str], ...] = ()
    kinds: tuple[tuple[str, str], ...] = ()
    scopes: tuple[tuple[str, str], ...] = ()
    aliases: tuple[tuple[str, tuple[str, ...]], ...] = ()
    synonyms: tuple[tuple[str, ...], ...] = ()


class RankingWeights(NamedTuple):
    """The `ranking` section. A modifier changes a score by at most this fraction of it."""

    relevance: float = 1.0
    recency: float = 0.04
    importance: float = 0.06
    usefulness: float = 0.06


def override_weights(weights: RankingWeights, overrides: Mapping[str, Any]) -> RankingWeights:
    """Return `weights` with `overrides` applied. Each is a number from 0 to 100, or "off"."""
    numbers = {}
    for name, value in overrides.items():
        try:
            number = 0.0 if str(value).lower() in ("off", "false") else float(value)
        except (TypeError, ValueError, OverflowError):
            number = -1
        if (
            name not in RankingWeights._fields
            or not 0 <= number <= 100
            or (name, number) == ("relevance", 0)
        ):
            raise InvalidInputError(
                f"Invalid ranking weight {quote_value(name)}: {quote_value(value)}.",
                f"Set {', '.join(RankingWeights._fields)} to a number up to 100, or off.",
            )
        numbers[name] = number
    return weights._replace(**numbers)


class SessionLimits(NamedTuple):
    """The `session` section: the maximum numbers of entries and turns per session."""

    capacity: int = 200
    turns: int = 50


class LayerLimits(NamedTuple):
    """The `context` section: the maximum number of tokens per layer of `kb context`."""

    personal: int = 300
    project: int = 1_000_000
    session: int = 500


class Settings(NamedTuple):
    """The validated contents of a store's `kb.yaml`."""

    project: str
    commit: str = "auto"
    commit_prefix: str = "kb:"
    base: str | None = None
    check: CheckSettings = CheckSettings()
    language: str = "english"
    embedder: str | None = None
    ranking: RankingWeights = RankingWeights()
    session: SessionLimits = SessionLimits()
    context: LayerLimits = LayerLimits()
    documents: tuple[str, ...] = ()
    """Globs that add instruction files or, with a leading `!`, remove them."""


def parse_settings_fields(data: bytes, file_name: str = FILE_NAME) -> dict[str, Any]:
    """Return the unvalidated fields in `data`, by lower-case name. Errors name `file_name`."""
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
        limits.validate_size(limits.MAX_FRONT_MATTER_BYTES, text, file_name)
        return {name.lower(): value for name, value in read_mapping(text).items()}
    except UnicodeDecodeError:
        raise _create_settings_error("it is not UTF-8 text", file_name) from None
    except MappingError as error:
        raise _create_settings_error(f"line {error.line}: {error}", file_name) from None


def parse_settings(data: bytes, default_project: str) -> Settings:
    """Parse and validate the contents of `kb.yaml`. `default_project` is used if it has no id."""
    fields = parse_settings_fields(data)
    version = _get_scalar(fields, "format") or ""
    if not (version.isdecimal() and len(version) < 9 and int(version) > 0):
        raise _create_value_error("format", version, "a positive integer such as 1")
    if int(version) > FORMAT_VERSION:
        raise UnsupportedFormatError(int(version))
    return Settings(
        project=parse_project_id(_get_scalar(fields, "project") or default_project),
        commit=parse_commit_mode(
            _get_scalar(fields, "commit") or "auto", f"`commit` in {FILE_NAME}"
        ),
        commit_prefix=" ".join((_get_scalar(fields, "commit_prefix") or "kb:").split()),
        base=_get_scalar(fields, "base"),
        session=SessionLimits(**_parse_counts(fields, "session", SessionLimits._fields, minimum=1)),
        context=LayerLimits(**_parse_counts(fields, "context", LayerLimits._fields, minimum=0)),
        language=_parse_language(_get_scalar(fields, "language") or "english"),
        embedder=_parse_embedder(_get_scalar(fields, "embedder")),
        ranking=override_weights(RankingWeights(), _get_section(fields, "ranking")),
        check=_parse_check_settings(_get_section(fields, "check")),
        documents=_parse_list("documents", fields.get("documents") or []),
    )


def _parse_counts(
    fields: dict[str, Any], section: str, names: tuple[str, ...], minimum: int
) -> dict[str, int]:
    """Return the integers in `section`, which may set only `names`, to at least `minimum`."""
    values = _get_section(fields, section)
    for name, text in values.items():
        if name not in names:
            raise _create_unknown_setting_error(section, name, names)
        if not (
            isinstance(text, str) and text.isdecimal() and len(text) < 9 and int(text) >= minimum
        ):
            raise _create_value_error(
                f"{section}.{name}", text, f"an integer of at least {minimum}"
            )
    return {name: int(text) for name, text in values.items()}


def _parse_embedder(name: str | None) -> str | None:
    """Return `name` unvalidated, or None if it is "none" or "off"."""
    return None if name in ("none", "off") else name


def _parse_language(name: str) -> str:
    if name != "english":
        import Stemmer

        if name.lower() not in (known := Stemmer.algorithms()):
            raise _create_value_error("language", name, f"one of {', '.join(known)}")
    return name.lower()


def _parse_check_settings(fields: dict[str, Any]) -> CheckSettings:
    if unknown := fields.keys() - set(CheckSettings._fields):
        raise _create_unknown_setting_error("check", min(unknown), CheckSettings._fields)
    level_aliases = {"true": "on", "false": "off"}
    raw_levels = {rule: str(level).lower() for rule, level in _get_section(fields, "rules").items()}
    rules = {
        rule.replace("_", "-"): level_aliases.get(level, level)
        for rule, level in raw_levels.items()
    }
    for rule, level in rules.items():
        if level not in RULE_LEVELS:
            raise _create_value_error(
                f"check.rules.{rule}", level, f"one of {', '.join(RULE_LEVELS)}"
            )
    kinds, scopes, aliases, synonyms = (
        [(name, _parse_list(name, items)) for name, items in _get_section(fields, part).items()]
        for part in ("kinds", "scopes", "aliases", "synonyms")
    )
    for name, _ in synonyms:
        if not any(map(str.isalnum, name)):
            raise _create_value_error("check.synonyms", name, "a word")
    return CheckSettings(
        rules=tuple(rules.items()),
        kinds=tuple((name, ",".join(items)) for name, items in kinds),
        scopes=tuple((name, ",".join(items)) for name, items in scopes),
        aliases=tuple(aliases),
        synonyms=tuple((name, *items) for name, items in synonyms),
    )


def _get_section(fields: dict[str, Any], name: str) -> dict[str, Any]:
    section = fields.get(name) or {}
    if not isinstance(section, dict):
        raise _create_value_error(name, section, "a mapping of `name: value` lines")
    return section


def _parse_list(name: str, items: Any) -> tuple[str, ...]:
    """Return the `items` of the setting `name`, given as a list or a comma-separated string."""
    items = items.split(",") if isinstance(items, str) else items
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise _create_value_error(name, items, "a list such as [one, two]")
    return tuple(item.strip() for item in items if item.strip())


def parse_commit_mode(text: str, origin: str) -> str:
    """Return `text` as a commit mode, or raise. `origin` names the setting in the error."""
    if text.lower() not in COMMIT_MODES:
        raise InvalidInputError(f"{origin} is {quote_value(text)}.", "Use stage, auto or manual.")
    return text.lower()


def render_new_settings(
    project: str, commit: str | None = None, embedder: str | None = None
) -> bytes:
    """Return the `kb.yaml` of a new store or, without `commit`, that of a sub-project."""
    text = edit_mapping("", {"format": FORMAT_VERSION, "project": project})
    if commit:
        text += "# A write is staged (stage), committed (auto) or only saved (manual).\n"
        text += f"commit: {commit}\n"
    if embedder:
        text += "# Search by meaning too, with this model. none searches by words alone.\n"
        text += f"embedder: {embedder}\n"
    return text.encode()


def _get_scalar(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if value is not None and not isinstance(value, str):
        raise _create_value_error(name, value, "a single value")
    return value


def _create_value_error(name: str, value: object, expected: str) -> InvalidInputError:
    return _create_settings_error(f"`{name[:80]}` is {quote_value(value)}, expected {expected}")


def _create_unknown_setting_error(
    section: str, name: str, valid_names: tuple[str, ...]
) -> InvalidInputError:
    return _create_settings_error(
        f"`{section}` has no setting {quote_value(name)}, expected one of {', '.join(valid_names)}"
    )


def _create_settings_error(cause: str, file_name: str = FILE_NAME) -> InvalidInputError:
    return InvalidInputError(f"{file_name} cannot be read: {cause}.", "Fix the file by hand.")
