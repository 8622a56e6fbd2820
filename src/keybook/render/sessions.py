"""Text output of session turns, episodes, `prune` and `stats`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keybook.model.fields import shorten_text
from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, TextBuffer, format_memory_count
from keybook.render.write import format_commit_state, render_notices_and_findings

if TYPE_CHECKING:
    from keybook.operations.reports.stats import StatsResult
    from keybook.operations.sessions.episodes import Episode, EpisodesResult
    from keybook.operations.sessions.turns import TurnsResult
    from keybook.operations.write.prune import PruneResult


def render_turns(buffer: TextBuffer, result: TurnsResult) -> None:
    for turn in result.turns:
        buffer.add_line((turn.role, KEY), ": ", turn.text.replace("\n", "\n  "))
    if not result.turns:
        buffer.add_note(f"The session {result.session} has no turns.")


def _render_episode_line(buffer: TextBuffer, episode: Episode) -> None:
    state = f"ended: {shorten_text(episode.outcome, 80)}" if episode.outcome else "ended"
    details = f"  {episode.started[:16].replace('T', ' ')}Z, {state if episode.ended else 'open'}"
    buffer.add_line((episode.id, KEY), " ", shorten_text(episode.task, 100), (details, DIM))


def render_episode_summary(buffer: TextBuffer, episode: Episode) -> None:
    _render_episode_line(buffer, episode)
    if episode.key:
        commit = f" (commit {episode.commit[:7]})" if episode.commit else ""
        buffer.add_line("kept as ", (episode.key, KEY), (commit, DIM), indent="  ")


def render_episode(buffer: TextBuffer, result: Episode) -> None:
    buffer.add_line(
        ("episode ", DIM), (result.id, KEY), (f", {result.client}, {result.started}", DIM)
    )
    buffer.add_line(result.task)
    for event in result.events:
        buffer.add_line((f"{event.date[11:19]} ", DIM), event.text, indent="  ")
    details = {
        "outcome": result.outcome or ("not given" if result.ended else "still open"),
        "read": format_name_list(result.read),
        "written": format_name_list(result.written),
        "kept as": result.key,
    }
    for name, text in details.items():
        if text:
            buffer.add_line((f"{name}: ", DIM), text)


def render_episodes(buffer: TextBuffer, result: EpisodesResult) -> None:
    for each in result.episodes:
        _render_episode_line(buffer, each)
    if not result.episodes:
        buffer.add_note("No episodes.")


def render_prune(buffer: TextBuffer, result: PruneResult) -> None:
    if not result.keys and not result.short_term:
        buffer.add_line("Nothing has expired.")
        return
    verb = "would prune " if result.dry_run else "pruned "
    session_suffix = f" and {result.short_term:,} from sessions" if result.short_term else ""
    buffer.add_line(
        (verb, "green"),
        format_memory_count(len(result.keys)),
        session_suffix,
        format_commit_state(result),
    )
    if result.keys:
        buffer.add_line((format_name_list(result.keys), KEY), indent="  ")
    render_notices_and_findings(buffer, result)


def render_stats(buffer: TextBuffer, result: StatsResult) -> None:
    def format_counts(counts_by_name: dict[str, int] | None) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in (counts_by_name or {}).items())

    byte_count = format_count(result.bytes, "byte")
    size = f": {format_memory_count(result.memories)}, {result.live:,} live, {byte_count}"
    buffer.add_line((result.project, KEY), size)
    for day in result.growth[-7:]:
        day_counts = f"{day.created:,} created, {day.updated:,} updated, {day.deleted:,} deleted"
        buffer.add_line((f"{day.date}: ", DIM), day_counts, indent="  ")
    omitted_count = result.never_read_count - len(result.never_read)
    lines = {
        "writers": format_counts(result.writers),
        "sources": format_counts(result.sources),
        "readers": format_counts(result.readers),
        "most read": format_counts(result.most_read),
        "never read": ", ".join(result.never_read)
        + (f" and {omitted_count:,} more" if omitted_count else ""),
        "open findings": format_counts(result.findings),
    }
    for name, text in lines.items():
        if text:
            buffer.add_line((f"{name}: ", DIM), text)
