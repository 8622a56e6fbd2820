"""The operation behind every client's hook: select what a session has not received yet.

Each event imports only what it runs, because a file event follows most tool calls.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from keybook.hooks.events import ClientFormat, HookEvent
from keybook.model.errors import KeybookError
from keybook.operations.scope import Scope
from keybook.store.index.files import Record
from keybook.store.local.deliveries import DeliveryLog

MAX_PROMPT_MEMORIES = 3
MAX_FILE_MEMORIES = 10
MAX_FINDINGS = 5

# The kinds of names in a `DeliveryLog`.
_MEMORY, _DEFERRED_MEMORY, _FINDING, _BRIEFING = "memory", "deferred", "finding", "briefing"
_CHECKED_CHANGE = "change"
# The names of the kind `_BRIEFING`.
_DELIVERED, _DEFERRED = "delivered", "deferred"

_PROMPT_HEADING = "kb memories that match the prompt:"
_FILE_HEADING = "kb memories about the files that you just used:"


def respond_to_event(scope: Scope, event: HookEvent, client: ClientFormat) -> str:
    """Return the text to add to the agent's context for `event`; empty if there is none."""
    log = DeliveryLog(scope.store.local, event.session)
    if event.kind == "compaction":
        log.delete_names(_MEMORY, _BRIEFING)
        log.add_names(_BRIEFING, [_DEFERRED])
        return ""
    if event.kind == "stop":
        return _deliver_findings(scope, log)
    scope.store.refresh_index()
    if event.kind == "start":
        return _deliver_briefing(scope, log, client, event.is_context_reset)
    sections = []
    if event.accepts_context and log.list_names(_BRIEFING) == [_DEFERRED]:
        sections.append(_deliver_briefing(scope, log, client, is_context_reset=False))
    if event.kind == "prompt":
        sections.append(_deliver_prompt_matches(scope, log, event))
    else:
        sections += [_deliver_file_memories(scope, log, event), _deliver_deferred(scope, log)]
    return "\n\n".join(filter(None, sections))


def _deliver_briefing(
    scope: Scope, log: DeliveryLog, client: ClientFormat, is_context_reset: bool
) -> str:
    from keybook.hooks.briefing import build_briefing, list_loaded_keys

    delivered_keys: list[str] = []
    with suppress(KeybookError):  # A start is rare, so it does not depend on a usable log.
        log.delete_expired_sessions()
        if is_context_reset:
            log.delete_names(_MEMORY, _BRIEFING)
        if _DELIVERED in log.list_names(_BRIEFING):
            return ""
        delivered_keys = log.list_names(_MEMORY)
    loaded_keys = list_loaded_keys(scope, client)
    briefing = build_briefing(scope, [*loaded_keys, *delivered_keys])
    with suppress(KeybookError):
        if not log.add_names(_BRIEFING, [_DELIVERED]):
            return ""
        log.add_names(_MEMORY, [*loaded_keys, *briefing.keys])
    return briefing.text if briefing.keys else ""


def _deliver_prompt_matches(scope: Scope, log: DeliveryLog, event: HookEvent) -> str:
    from keybook.search.strong_matches import find_strong_matches

    # The limit applies first, so that a repeated prompt does not deliver ever weaker matches.
    matches = find_strong_matches(scope.index, scope.project, event.prompt)[:MAX_PROMPT_MEMORIES]
    records = _exclude_delivered(log, matches)
    if not event.accepts_context:
        log.delete_names(_DEFERRED_MEMORY)
        log.add_names(_DEFERRED_MEMORY, (record.key for record in records))
        return ""
    return _deliver_with_findings(scope, log, records, event.prompt)


def _deliver_deferred(scope: Scope, log: DeliveryLog) -> str:
    """Deliver the matches of a prompt whose own event accepted no context."""
    if not (keys := log.list_names(_DEFERRED_MEMORY)):
        return ""
    log.delete_names(_DEFERRED_MEMORY)
    records = [record for record in scope.index.get_records(keys) if record.is_live]
    return _deliver_with_findings(scope, log, records, "")


def _deliver_with_findings(
    scope: Scope, log: DeliveryLog, records: Sequence[Record], prompt: str
) -> str:
    """Deliver the prompt matches `records`, each with its open findings."""
    if not records:
        return ""
    from keybook.operations import finding_lookup

    findings = finding_lookup.find_open_drift(scope, records)
    findings += finding_lookup.find_open_findings(scope, records)
    annotations = finding_lookup.format_annotations(findings)
    return _deliver_memories(scope, log, _PROMPT_HEADING, records, prompt, annotations)


def _deliver_file_memories(scope: Scope, log: DeliveryLog, event: HookEvent) -> str:
    from keybook.operations.read.paths import list_memories_for_paths

    records = _exclude_delivered(log, list_memories_for_paths(scope, event.paths))
    text = _deliver_memories(scope, log, _FILE_HEADING, records[:MAX_FILE_MEMORIES], "", {})
    if text and (omitted_count := len(records) - MAX_FILE_MEMORIES) > 0:
        text += f"\n{omitted_count} more: see `kb context --for PATH`."
    return text


def _exclude_delivered(log: DeliveryLog, records: Sequence[Record]) -> list[Record]:
    delivered_keys = set(log.list_names(_MEMORY))
    return [record for record in records if record.key not in delivered_keys]


def _deliver_memories(
    scope: Scope,
    log: DeliveryLog,
    heading: str,
    records: Sequence[Record],
    query: str,
    annotations: Mapping[str, Sequence[str]],
) -> str:
    """Log and format `records`, except those that a concurrent hook has delivered."""
    if not records:
        return ""
    from keybook.hooks.memory_lines import format_memories
    from keybook.operations.access_log import log_reads

    lines = format_memories(scope, records, query, annotations)
    with scope.store.local.write_transaction():
        keys = log.add_names(_MEMORY, lines)
        log_reads(scope, keys)
    return "\n".join([heading, *(lines[key] for key in keys)]) if keys else ""


def _deliver_findings(scope: Scope, log: DeliveryLog) -> str:
    from keybook.store.working_tree import compute_uncommitted_signature

    signature = compute_uncommitted_signature(scope.store) if scope.store.repository else ""
    if signature == "" or signature in log.list_names(_CHECKED_CHANGE):
        return ""
    from keybook.hooks.findings import find_uncommitted_findings, format_findings

    scope.store.require_repository().use_pygit2 = False
    scope.store.refresh_index()
    findings = find_uncommitted_findings(scope)
    log.add_names(_CHECKED_CHANGE, [signature] if signature else [])
    # If the log cannot be written this raises, so that no finding is ever reported twice.
    new_ids = log.add_names(_FINDING, (finding.id for finding in findings))
    new_findings = [finding for finding in findings if finding.id in new_ids]
    return format_findings(new_findings, MAX_FINDINGS) if new_findings else ""
