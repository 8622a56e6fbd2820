"""Check the whole store in the background, and cache the findings until it changes.

A large store takes seconds to check. A thread would slow every page, so a process is used.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Hashable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple, Self

from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import KeybookError
from keybook.model.findings import Finding


class CheckState(NamedTuple):
    findings: tuple[Finding, ...]
    is_running: bool
    """While true, `findings` holds those of the previous check that are still open."""
    failure: str | None


def _exit_with_parent() -> None:
    """Exit this worker as soon as its parent process ends, even during a check."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _run_worker(root: str, pipe: Connection) -> None:
    """Check the store at `root` for each message on `pipe`, and reply with (findings, failure)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError, KeybookError), KnowledgeBase.open(root, embedder=False) as kb:
        while pipe.recv():
            try:
                result = kb.check(all=True)
                pipe.send((result.findings, result.incomplete))
            except KeybookError as error:
                pipe.send(((), str(error)))


class BackgroundChecker:
    """Runs `check --all` in a worker process whenever the store's change token differs."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._condition = kb, threading.Condition()
        self._worker: tuple[BaseProcess, Connection] | None = None
        self._state = CheckState((), False, None)
        self._change_token: Hashable = None
        """The store's most recently observed change token."""

    def get_state(self, timeout_seconds: float = 0) -> CheckState:
        """Return the state. If the store changed, start a check; wait up to `timeout_seconds`."""
        with self._condition:
            if (token := self._kb.stamp()) != self._change_token:
                self._change_token, was_running = token, self._state.is_running
                self._state = CheckState(self._kb.still_open(self._state.findings), True, None)
                if not was_running:
                    threading.Thread(target=self._check_until_current, daemon=True).start()
                    self._condition.wait(timeout_seconds)
            return self._state

    def invalidate_state(self) -> None:
        """Make the next `get_state` start a check, as the change token does not cover code."""
        with self._condition:
            self._change_token = None

    def _check_until_current(self) -> None:
        """Repeat the check until the store did not change during it, or it fails."""
        while True:
            token = self._change_token
            findings, failure = self._request_check()
            with self._condition:
                if token == self._change_token or failure:
                    self._state = CheckState(findings, False, failure)
                    self._condition.notify_all()
                    return
                # Publish interim findings, since continuous writes could outpace every check.
                with suppress(KeybookError):
                    self._state = CheckState(self._kb.still_open(findings), True, None)

    def _request_check(self) -> tuple[tuple[Finding, ...], str | None]:
        """Run one check in the worker, starting it if needed. Return (findings, failure)."""
        try:
            if not self._worker:
                context = multiprocessing.get_context("spawn")
                parent_pipe, child_pipe = context.Pipe()
                process = context.Process(
                    target=_run_worker, args=(str(self._kb.root), child_pipe), daemon=True
                )
                process.start()
                child_pipe.close()
                self._worker = process, parent_pipe
            pipe = self._worker[1]
            pipe.send(True)
            findings, failure = pipe.recv()
        except (EOFError, OSError):
            self._worker = None
            return (), "The check stopped early. `kb check --all` shows why."
        return findings, failure

    def __enter__(self) -> Self:
        """Start the first check in the background."""
        with suppress(KeybookError):  # each page reports the error itself
            self.get_state()
        return self

    def __exit__(self, *_: object) -> None:
        if worker := self._worker:
            worker[0].terminate()
