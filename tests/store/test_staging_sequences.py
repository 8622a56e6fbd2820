"""Random writes in `stage` mode among a developer's git commands. `KB_TEST_SEEDS` adds seeds."""

import os
import random

import pytest

from keybook import KnowledgeBase
from tests.support import clone_repository, get_value, run_git, write_file

KEYS = ("a", "b", "db.engine", "db.port")
STEP_COUNT = 30


class Developer:
    def __init__(self, work_tree, upstream, seed):
        self.work_tree, self.upstream = work_tree, upstream
        self.random = random.Random(seed)
        self.written = set()
        self.step = 0

    def run_git(self, *arguments):
        """A command may fail, as on a conflict; later writes run in the state that it leaves."""
        print("git", *arguments)
        run_git(self.work_tree, "-c", "core.editor=true", *arguments, check=False)

    def get_user_state(self):
        return [
            run_git(self.work_tree, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
            run_git(self.work_tree, "ls-files", "--stage", "-t", "--", ":!kb"),
        ]

    def write_memory(self):
        before = self.get_user_state()
        key, other_key = self.random.sample(KEYS, 2)
        action = self.random.choice(["set", "set", "set", "delete", "move"])
        paths = {k: self.work_tree / f"kb/{k.replace('.', '/')}.md" for k in KEYS}
        print("kb", action, key, other_key)
        if paths[key].exists() and "<<<<<<<" in paths[key].read_text():
            write_file(paths[key], "Resolved by hand\n")
        with KnowledgeBase.open(self.work_tree) as kb:
            if action == "delete" and paths[key].exists():
                result = kb.delete(key)
            elif action == "move" and paths[key].exists() and not paths[other_key].exists():
                result = kb.move(key, other_key)
            else:
                text = f"text {self.step}"
                result = kb.set(key, text)
                assert get_value(kb, key) == text
                self.written.add(text)
        assert (result.staged, result.commit) == (True, None)
        assert run_git(self.work_tree, "diff", "--name-only", "--", str(paths[key])) == ""
        assert bool(run_git(self.work_tree, "ls-files", str(paths[key]))) == paths[key].exists()
        assert self.get_user_state() == before

    def stage_code(self):
        write_file(self.work_tree / f"src/m{self.step % 3}.py", f"print({self.step})\n")
        self.run_git("add", "src")

    def pull_changes(self):
        write_file(self.upstream / f"lib/m{self.step}.py", "pass\n")
        write_file(self.upstream / "kb/b.md", f"upstream {self.step}\n")
        run_git(self.upstream, "add", ".")
        run_git(self.upstream, "commit", "-qm", "Upstream")
        strategy = self.random.choice(["--rebase", "--no-rebase"])
        self.run_git("pull", strategy, "--autostash", "origin", "main")

    def add_worktree(self):
        directory = self.work_tree.with_name(f"worktree{self.step}")
        self.run_git("worktree", "add", "-b", directory.name, str(directory))
        self.work_tree = directory

    def run_command(self):
        commands = [
            *("commit -m Work", "commit -am Work", "commit --amend --no-edit"),
            *("stash", "stash -u", "stash pop", "rebase --autostash -f origin/main"),
            *(f"switch -c branch{self.step}", "switch main", "switch --detach"),
            *("reset", "reset --hard", "reset --soft origin/main", "rebase --abort"),
            *("sparse-checkout set kb src", "sparse-checkout set --sparse-index kb src"),
            "sparse-checkout disable",
        ]
        self.run_git(*self.random.choice(commands).split())

    def assert_values_are_readable(self):
        with KnowledgeBase.open(self.work_tree) as kb:
            versions = kb.history(all=True, limit=1000).versions
        assert self.written <= {version.value for version in versions}


@pytest.mark.parametrize("seed", range(int(os.environ.get("KB_TEST_SEEDS", "2"))))
def test_writes_preserve_head_staged_code_and_every_value(staging_kb, repo, tmp_path, side, seed):
    developer = Developer(clone_repository(repo, tmp_path / "clone"), repo, f"{side} {seed}")
    steps = [developer.write_memory] * 7 + [developer.run_command] * 7
    steps += [developer.stage_code] * 2 + [developer.pull_changes, developer.add_worktree]
    for developer.step in range(STEP_COUNT):
        developer.random.choice(steps)()
        if developer.step % 10 == 9:
            developer.assert_values_are_readable()
