"""A paginated list of the commits that changed a project's memories, newest first."""

import json
from collections.abc import Collection
from typing import NamedTuple

from keybook.model.keys import get_project_prefix
from keybook.store.index.full_text import Index

_IN_PROJECT_CONDITION = """
    is_version AND key >= :prefix AND key < :prefix || char(1114111) AND NOT (
    key GLOB 'project.*' AND EXISTS
        (SELECT 1 FROM json_each(:others) WHERE substr(changes.key, 1, length(value)) = value))"""


class CommitSummary(NamedTuple):
    commit: str
    author: str
    time: int
    subject: str
    message: str
    key_count: int
    keys: list[str]
    """The first changed keys, in key order."""


def list_commit_summaries(
    index: Index, project: str, projects: Collection[str], offset: int, limit: int, key_limit: int
) -> list[CommitSummary]:
    """Return `limit` commits of `project` from `offset` on, each with up to `key_limit` keys.

    `projects` lists all sub-projects, so that the keys of the others can be excluded.
    """
    other_prefixes = [get_project_prefix(name) for name in projects if name not in ("", project)]
    parameters = {"prefix": get_project_prefix(project), "others": json.dumps(other_prefixes)}
    changes_clause = (
        f"FROM changes INDEXED BY changes_sha WHERE {_IN_PROJECT_CONDITION} AND changes.sha ="
    )
    commits = index._db.execute(
        "SELECT sha, author, authored, subject, message FROM commit_order"
        " CROSS JOIN commits USING (sha)"
        f" WHERE subject NOT NULL AND EXISTS (SELECT 1 {changes_clause} commit_order.sha)"
        " ORDER BY position DESC LIMIT :limit OFFSET :start",
        parameters | {"limit": limit, "start": offset},
    )
    summaries = []
    for commit, author, time, subject, message in commits.fetchall():
        commit_parameters = parameters | {"commit": commit, "limit": key_limit}
        (key_count,) = index._db.execute(
            f"SELECT count(*) {changes_clause} :commit", commit_parameters
        ).fetchone()
        rows = index._db.execute(
            f"SELECT key {changes_clause} :commit ORDER BY key LIMIT :limit", commit_parameters
        )
        summaries.append(
            CommitSummary(
                commit, author, time, subject, message, key_count, [key for (key,) in rows]
            )
        )
    return summaries
