"""Parallel execution of the rules that compare memories, on large stores.

A worker is a plain subprocess, because `multiprocessing` would rerun the caller's main module.
"""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from keybook.check.context import CheckContext
from keybook.check.rules import find_violations
from keybook.model.findings import Change, Finding
from keybook.store.store import Store

_MAX_WORKERS = 8
_COMPARISON_RULES = ("stale", "conflict", "duplicate")


class _Request(NamedTuple):
    """What a process needs to rebuild the `CheckContext`."""

    changes: Sequence[Change]
    target_ids: list[int] | None
    merge_base: str | None
    is_write: bool
    rule_names: list[str]
    shard: tuple[int, int]


def run_rules_in_workers(
    context: CheckContext, rule_names: list[str], process_count: int
) -> list[Finding]:
    """Split the comparisons among `process_count` processes, including this one.

    This process also runs the other rules, and checks the shard of a failed worker.
    """
    count = min(process_count, _MAX_WORKERS)
    target_ids = None if context.is_review else [record.id for record in context.target_records]
    comparison_rules = [name for name in rule_names if name in _COMPARISON_RULES]
    fields = context.changes, target_ids, context.merge_base, context.is_write, comparison_rules
    requests = [_Request(*fields, (index, count)) for index in range(count)]
    with ExitStack() as stack:
        workers = [_start_worker(context.store, request, stack) for request in requests[1:]]
        findings = find_violations(context, (x for x in rule_names if x not in comparison_rules))
        findings += _run_comparison_rules(context.store, requests[0])
        for request, worker in zip(requests[1:], workers, strict=True):
            reply = worker.stdout.read() if worker and worker.stdout else b""
            has_succeeded = worker and not worker.wait() and reply
            findings += (
                pickle.loads(reply)
                if has_succeeded
                else _run_comparison_rules(context.store, request)
            )
    return findings


def _run_comparison_rules(store: Store, request: _Request) -> list[Finding]:
    ids = request.target_ids
    context = CheckContext(
        store,
        request.changes,
        target_records=None if ids is None else list(store.index.get_records_by_id(ids).values()),
        merge_base=request.merge_base,
        is_write=request.is_write,
    )
    context.shard = request.shard
    return find_violations(context, request.rule_names)


def _start_worker(
    store: Store, request: _Request, stack: ExitStack
) -> "subprocess.Popen[bytes] | None":
    """Start a worker that checks `request`; return None if it cannot be started."""
    # A pipe would block this process until the worker has imported its modules.
    with suppress(OSError), tempfile.TemporaryFile() as request_file:
        pickle.dump((store.root, store.settings, store.database.path, tuple(request)), request_file)
        request_file.seek(0)
        # -P keeps the working directory, an untrusted repository, off the import path.
        command = [sys.executable, "-P", "-m", __name__]
        worker = stack.enter_context(
            subprocess.Popen(
                command, stdin=request_file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        )
        stack.callback(worker.kill)
        return worker
    return None


if __name__ == "__main__":
    gc.disable()
    root, settings, index_path, fields = pickle.load(sys.stdin.buffer)
    worker_store = Store(root, settings)
    # Record ids are valid only in the same index file.
    if worker_store.database.path == index_path:
        pickle.dump(_run_comparison_rules(worker_store, _Request(*fields)), sys.stdout.buffer)
        sys.stdout.flush()
    os._exit(0)  # Skip interpreter finalization, which would delay the caller.
