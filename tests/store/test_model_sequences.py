"""Random sequences of kb's and the user's steps, compared with a plain dictionary.

KB_TEST_SEEDS=100 runs more of them.
"""

import os
import random

import pytest

from keybook import KnowledgeBase, NotFoundError
from tests.support import run_git, write_file

KEYS = ["a", "b", "c.x", "c.y"]


class StepSequence:
    def __init__(self, kb, repo, seed):
        self.kb, self.repo, self.random = kb, repo, random.Random(seed)
        self.model = {}
        self.branches = {"main": {}}
        self.branch = "main"
        self.written_pairs = set()
        """Each key and value that kb wrote or replaced."""
        self.steps = []

    def choose_key(self):
        return self.random.choice(KEYS)

    def choose_value(self):
        # Values repeat, because distinguishing equal texts is the hard case for history.
        return f"text {self.random.choice([0, 1, len(self.steps), len(self.steps)])}"

    def get_path(self, key):
        return self.repo / "kb" / f"{key.replace('.', '/')}.md"

    def record_write(self, key, value):
        if self.model.get(key) == value:
            return
        self.written_pairs |= {(key, text) for text in (self.model.pop(key, None), value) if text}
        if value:
            self.model[key] = value

    def set_key(self):
        key, value = self.choose_key(), self.choose_value()
        result = self.kb.set(key, value)
        old = self.model.get(key)
        assert result.action == ("unchanged" if old == value else "updated" if old else "created")
        self.record_write(key, value)
        assert result.version == self.kb.get(key).memories[0].version
        return key, value

    def delete_key(self):
        if (key := self.choose_key()) in self.model:
            self.kb.delete(key)
            self.record_write(key, None)
            assert self.kb.history(key).versions[0].action == "deleted"
            return key
        return None

    def move_key(self):
        old, new = self.choose_key(), self.choose_key()
        if old in self.model and new not in self.model:
            before = self.get_history_values(old)
            self.kb.move(old, new)
            self.record_write(new, self.model[old])
            self.record_write(old, None)
            assert before <= self.get_history_values(new)
            assert self.kb.history(new).versions[0].moved_from == old
            return old, new
        return None

    def restore_random_value(self):
        if self.written_pairs:
            key, value = self.random.choice(sorted(self.written_pairs))
            self.restore_value(key, value)
            return key, value
        return None

    def restore_value(self, key, value):
        versions = self.kb.history(key, all=True).versions
        self.kb.restore(f"{key}@{next(v.id for v in versions if v.value == value)}")
        self.record_write(key, value)

    def edit_by_hand(self):
        key = self.choose_key()
        self.model[key] = self.choose_value()
        write_file(self.get_path(key), f"{self.model[key]}\n")
        return key, self.model[key]

    def delete_by_hand(self):
        if self.model.pop(key := self.choose_key(), None):
            self.get_path(key).unlink()
            return key
        return None

    def commit_all(self):
        run_git(self.repo, "add", "-A")
        run_git(self.repo, "commit", "-qm", f"Work {len(self.steps)}", "--allow-empty")
        return True

    def switch_branch(self):
        name = self.random.choice(["main", "one", "two"])
        if name in self.branches:
            self.commit_all()
            self.branches[self.branch] = dict(self.model)
            run_git(self.repo, "checkout", "-q", name)
            self.model = dict(self.branches[name])
        else:
            run_git(self.repo, "checkout", "-qb", name)
            self.branches[self.branch] = self.get_committed_values()
            self.branches[name] = {}
        self.branch = name
        return name

    def discard_changes(self):
        run_git(self.repo, "reset", "-q", "--hard")
        run_git(self.repo, "clean", "-qfd")
        self.model = self.get_committed_values()
        return True

    def get_committed_values(self):
        lines = run_git(self.repo, "grep", "^text", "HEAD", "--", "kb", check=False).splitlines()
        rows = (line.split(":") for line in lines)
        return {path[3:-3].replace("/", "."): text for _, path, text in rows}

    def get_history_values(self, key, **options):
        try:
            return {version.value for version in self.kb.history(key, **options).versions} - {None}
        except NotFoundError:
            return set()

    def assert_matches_model(self):
        memories = self.kb.get(full=True).memories
        assert {memory.key: memory.value for memory in memories} == self.model
        for memory in memories:
            (current,) = (v for v in self.kb.history(memory.key).versions if v.current)
            assert (current.key, current.id) == (memory.key, memory.id)
            assert current.version == memory.version
        for key in KEYS:
            assert {text for k, text in self.written_pairs if k == key} <= self.get_history_values(
                key, all=True
            )

    def run_steps(self, step_count):
        step_types = (
            [self.set_key] * 4
            + [self.move_key] * 3
            + [self.delete_key, self.restore_random_value, self.edit_by_hand]
        )
        step_types += [
            self.delete_by_hand,
            self.commit_all,
            self.switch_branch,
            self.discard_changes,
        ]
        while len(self.steps) < step_count:
            step = self.random.choice(step_types)
            self.steps.append(step.__name__)
            if detail := step():
                print(step.__name__, detail)
                self.assert_matches_model()
        cached_history = self.kb.history(all=True, limit=1000)
        self.kb.index()
        assert self.kb.history(all=True, limit=1000) == cached_history
        for key, value in self.random.sample(
            sorted(self.written_pairs), min(4, len(self.written_pairs))
        ):
            self.restore_value(key, value)
            self.assert_matches_model()


@pytest.mark.parametrize("seed", range(int(os.environ.get("KB_TEST_SEEDS", "3"))))
@pytest.mark.parametrize("mode", ["stage", "auto", "manual"])
def test_reads_equal_the_model_and_nothing_is_lost(repo, mode, seed):
    with KnowledgeBase.init(repo, commit=mode) as kb:
        sequence = StepSequence(kb, repo, seed)
        sequence.commit_all()
        sequence.run_steps(40)
