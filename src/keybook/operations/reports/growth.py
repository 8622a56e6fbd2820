"""A project's committed changes, counted by day, for `stats` and `activity`."""

from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from keybook.model.keys import get_project_of_key
from keybook.operations.scope import Scope

ACTIONS = ("created", "updated", "deleted")


class DailyCounts(NamedTuple):
    actions: Counter[str]
    writers: Counter[str]


def count_changes_by_day(scope: Scope) -> dict[int, DailyCounts]:
    """Return the project's change counts by UTC day since the Unix epoch, oldest first."""
    projects = scope.get_projects()
    days: dict[int, DailyCounts] = {}
    rows = scope.store.load_history().commits.count_changes_by_day()
    for day, author, action, key, count in rows:
        if get_project_of_key(key, projects) == scope.project:
            day_counts = days.setdefault(day, DailyCounts(Counter(), Counter()))
            day_counts.actions[action] += count
            day_counts.writers[author] += count
    return dict(sorted(days.items()))


def format_epoch_day(day: int) -> str:
    """Return the ISO date that is `day` days after the Unix epoch."""
    return str(date(1970, 1, 1) + timedelta(day))
