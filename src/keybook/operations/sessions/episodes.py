"""`kb episode`: record a task, its events, its outcome and the memories it read and wrote."""

import os
from dataclasses import dataclass, replace

from keybook.model import document
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.fields import NARRATIVE_CATEGORY, format_timestamp, shorten_text
from keybook.model.hints import suggest_command
from keybook.model.limits import MAX_VALUE_BYTES, validate_query_length, validate_size
from keybook.operations.scope import Scope, require_positive
from keybook.store.local import episodes
from keybook.store.local.episodes import EpisodeRow
from keybook.text.tokenizer import extract_query_terms, extract_terms, load_stop_words, split_words

_MAX_SUMMARY_ITEMS = 20


@dataclass(frozen=True)
class EpisodeEvent:
    date: str
    text: str


@dataclass(frozen=True)
class Episode:
    """One recorded task. `read` and `written` are the keys that it accessed."""

    id: str
    task: str
    client: str
    started: str
    ended: str | None
    outcome: str | None
    key: str | None
    """The key of the memory that stores its summary, if it was kept."""
    events: tuple[EpisodeEvent, ...] = ()
    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    commit: str | None = None


@dataclass(frozen=True)
class EpisodesResult:
    episodes: tuple[Episode, ...]
    """The best matches or the newest, without their events and keys."""


def _build_episode(row: EpisodeRow) -> Episode:
    started = format_timestamp(row.started)
    ended = format_timestamp(row.ended) if row.ended else None
    return Episode(row.id, row.task, row.client, started, ended, row.outcome, row.summary_key)


def _sanitize_text(text: str, description: str) -> str:
    """Validate `text` and redact, not reject, its credentials. Errors name `description`."""
    validate_size(MAX_VALUE_BYTES, text, description)
    document.validate_text(text, description)
    if not text.strip():
        raise InvalidInputError(f"{description} is empty.", "Provide a short description.")
    return redact_credentials(document.clean_value(text))


def _require_episode(scope: Scope, id: str, *, is_open: bool = False) -> EpisodeRow:
    """Return the episode `id`; raise if it is missing, or has ended and `is_open` is set."""
    row = episodes.find_episode(scope.store.local, id)
    if not row:
        raise NotFoundError(
            f"There is no episode {id[:40]!r}.", "See " + suggest_command("episode list") + "."
        )
    if is_open and row.ended:
        raise InvalidInputError(f"The episode {id} has ended.", "Start a new episode.")
    return row


def start_episode(scope: Scope, task: str) -> Episode:
    """Store and return a new open episode for `task`, with its credentials redacted."""
    task, id = _sanitize_text(task, "The task"), os.urandom(4).hex()
    episodes.insert_episode(
        scope.store.local, id, scope.project, scope.client, task, extract_terms(task)
    )
    return get_episode(scope, id)


def add_episode_event(scope: Scope, id: str, text: str) -> Episode:
    """Append `text`, with credentials redacted, to the open episode `id`; return the episode."""
    with scope.store.local.write_transaction():
        number = _require_episode(scope, id, is_open=True).number
        text = _sanitize_text(text, "The event")
        episodes.insert_event(scope.store.local, number, text, extract_terms(text))
    return get_episode(scope, id)


def end_episode(scope: Scope, id: str, outcome: str | None, keep: bool) -> Episode:
    """End the episode `id` with `outcome`. With `keep`, store its summary as a memory."""
    from keybook.operations.write.set import set_one

    outcome = None if outcome is None else _sanitize_text(outcome, "The outcome")
    number = _require_episode(scope, id, is_open=True).number
    episode, summary_result = replace(get_episode(scope, id), outcome=outcome), None
    if keep:
        topic = [
            word
            for word in split_words(episode.task)
            if word.isalnum() and word not in load_stop_words()
        ]
        key = f"episodes.{'_'.join([*(word[:12] for word in topic[:3]), episode.id])}"
        fields = {"category": NARRATIVE_CATEGORY, "source": episode.client}
        summary_result = set_one(scope, key, _build_summary(episode), fields, (), None, False)
    summary_key = summary_result.key if summary_result else None
    episodes.mark_ended(
        scope.store.local, number, outcome, summary_key, extract_terms(outcome or "")
    )
    return replace(get_episode(scope, id), commit=summary_result.commit if summary_result else None)


def _build_summary(episode: Episode) -> str:
    """Return the task, last events, outcome and written keys of `episode` as markdown."""
    event_lines = [
        f"- {shorten_text(event.text, 300)}" for event in episode.events[-_MAX_SUMMARY_ITEMS:]
    ]
    parts = [
        shorten_text(episode.task, 2000),
        "\n".join(event_lines),
        episode.outcome and f"Outcome: {shorten_text(episode.outcome, 2000)}",
        episode.written and f"Wrote: {', '.join(episode.written[:_MAX_SUMMARY_ITEMS])}",
    ]
    return "\n\n".join(part for part in parts if isinstance(part, str) and part)


def get_episode(scope: Scope, id: str) -> Episode:
    """Return the episode `id` with its events and accessed keys."""
    row = _require_episode(scope, id)
    rows = episodes.list_events(scope.store.local, row.number)
    read, written = (
        tuple(text for kind, _, text in rows if kind == k) for k in ("read", "written")
    )
    events = tuple(
        EpisodeEvent(format_timestamp(time), text) for kind, time, text in rows if kind == "event"
    )
    return replace(_build_episode(row), events=events, read=read, written=written)


def list_episodes(scope: Scope, query: str | None, limit: int) -> EpisodesResult:
    """Return up to `limit` of the project's episodes: best matches for `query`, else newest."""
    require_positive("limit", limit)
    validate_query_length(query or "")
    search_terms = extract_query_terms(query) if query else None
    rows = episodes.search_episodes(scope.store.local, scope.project, search_terms, limit)
    return EpisodesResult(tuple(map(_build_episode, rows)))
