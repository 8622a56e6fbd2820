"""The cache of each memory's broken code references, so that a repeated read does not run git."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from keybook.check.open_findings import load_finding, serialize_finding
from keybook.git.discovery import RepositoryLayout
from keybook.model.findings import Finding
from keybook.store import filesystem
from keybook.store.index.full_text import Index

BROKEN_RESULT_TTL_SECONDS = 60
"""A repair can be in any file, so a result with findings also expires after this time."""

_MISSING_FILE_SIGNATURE = -1


class ReferenceCache:
    """Results by record id, valid while HEAD and the files that they depend on are unchanged.

    Create one for each read, before the check starts.
    """

    def __init__(self, index: Index, layout: RepositoryLayout) -> None:
        self._table, self._repository_root = index.reference_results, layout.root
        self._head_token = layout.get_head_token() + layout.get_shallow_signature()
        self._start_time_ns = time.time_ns()

    def load_results(self, record_ids: Iterable[int]) -> dict[int, list[Finding]]:
        """Return the valid results among `record_ids`."""
        rows = self._table.list_results(record_ids, BROKEN_RESULT_TTL_SECONDS)
        valid_runs = set(filter(self._is_run_valid, {run for _, run, _ in rows}))
        return {
            record_id: [load_finding(data) for data in findings]
            for record_id, run, findings in rows
            if run in valid_runs
        }

    def save_results(
        self, results: Mapping[int, Sequence[Finding]], observed_paths: Iterable[str]
    ) -> None:
        """Store the `results` of one check, unless a file that they depend on changed during it."""
        paths = {*observed_paths}
        for findings in results.values():
            paths.update(path for finding in findings for path in _get_repair_paths(finding))
        signatures = {path: self._read_signature(path) for path in paths}
        if filesystem.RACY_SIGNATURE in signatures.values():
            return
        serialized = {
            record_id: [serialize_finding(finding) for finding in findings]
            for record_id, findings in results.items()
        }
        self._table.save_run(self._head_token, signatures, serialized)

    def _is_run_valid(self, run: int) -> bool:
        signatures = self._table.get_run_signatures(run, self._head_token)
        return signatures is not None and all(
            self._read_signature(path) == signature for path, signature in signatures.items()
        )

    def _read_signature(self, path: str) -> int:
        """Return the stat signature of `path`, or `RACY_SIGNATURE` if it has just changed."""
        try:
            status = os.lstat(os.path.join(self._repository_root, path))
        except (OSError, ValueError):
            return _MISSING_FILE_SIGNATURE
        if self._start_time_ns <= status.st_ctime_ns <= time.time_ns():
            return filesystem.RACY_SIGNATURE
        return filesystem.get_stable_signature(status)


def _get_repair_paths(finding: Finding) -> set[str]:
    """Return the paths at which a repair of `finding` is expected, with their ancestors."""
    names = [*finding.places[0].words, *(place.path for place in finding.places[1:])]
    paths = (PurePosixPath(name) for name in names)
    return {"."} | {
        str(repair_path)
        for path in paths
        if not path.is_absolute() and ".." not in path.parts
        for repair_path in (path, *path.parents)
    }
