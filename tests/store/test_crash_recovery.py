"""`kill -9` at random moments of writes, imports and syncs. `KB_TEST_KILLS` sets how many."""

import os
import random
import shutil
import signal
import statistics
import time
from collections import Counter, defaultdict
from select import select

import pytest

from keybook import KnowledgeBase
from tests.git.tools import (
    get_git_status,
    list_version_values,
    posix_only,
    start_forked,
    wait_for_exit_code,
)
from tests.support import clone_repository, get_value, run_git, write_file

pytestmark = posix_only

KILL_COUNT = int(os.environ.get("KB_TEST_KILLS", "18"))
SEED = int(os.environ.get("KB_TEST_SEED", "1"))
OPERATION_NAMES = ("set", "import", "sync")


def run_and_kill(repo, operation, delay, kill_process_group, trigger_path=None):
    """Run `operation` in a child, kill it after `delay`, and return its duration or 0.

    The delay starts when the store is open, or when the file `trigger_path` appears.
    """
    reader, writer = os.pipe()

    def run_child():
        os.setpgid(0, 0)
        kb = KnowledgeBase.open(repo)
        os.write(writer, b".")
        start = time.monotonic()
        operation(kb)
        os.write(writer, str(time.monotonic() - start).encode())
        kb.close()

    child = start_forked(run_child)
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        assert pipe.read(1)
        if delay is not None:
            while (
                trigger_path and not trigger_path.exists() and not select([pipe], [], [], 0.0001)[0]
            ):
                pass
            time.sleep(delay)
            (os.killpg if kill_process_group else os.kill)(child, signal.SIGKILL)
        assert wait_for_exit_code(child) in (0, -signal.SIGKILL)
        return float(pipe.read() or 0)


class CrashScenario:
    """A clone with the user's staged changes, a remote, and a second clone."""

    def __init__(self, repo, directory, generator, mode):
        self.repo, self.directory, self.generator = repo, directory, generator
        with KnowledgeBase.init(repo, commit=mode) as kb:
            kb.set("start", "here")
            kb.commit()
        run_git(directory, "clone", "-q", "--bare", str(repo), "hub.git")
        run_git(repo, "remote", "add", "origin", str(directory / "hub.git"))
        self.other_clone = clone_repository(directory / "hub.git", directory / "mate")
        run_git(repo, "config", "gc.auto", "300")  # so that some kills interrupt packing
        write_file(repo / "mine.py", "staged\n")
        run_git(repo, "add", "mine.py")
        self.acknowledged = {"start": "here"}
        # Once in this process, so that no kill is spent on a child that is loading modules.
        for operation_name in OPERATION_NAMES:
            texts, operation = getattr(self, f"prepare_{operation_name}")(0)
            with KnowledgeBase.open(repo) as kb:
                operation(kb)
            self.acknowledged |= texts

    def prepare_set(self, number):
        key = f"notes.n{self.generator.randrange(5)}"
        return {key: f"text {number}"}, lambda kb: kb.set(key, f"text {number}")

    def prepare_import(self, number):
        shutil.rmtree(source := self.directory / "notes", ignore_errors=True)
        texts = {f"part{n % 3}/n{n}": f"note {n} of import {number}" for n in range(12)}
        for name, text in texts.items():
            write_file(source / f"{name}.md", text)
        keys = {f"i{number}.{name.replace('/', '.')}": text for name, text in texts.items()}
        return keys, lambda kb: kb.import_(source, under=f"i{number}")

    def prepare_sync(self, number):
        with KnowledgeBase.open(self.other_clone) as kb:
            kb.set(f"mate.n{number}", f"from the teammate {number}")
            kb.sync()
        return {f"mate.n{number}": f"from the teammate {number}"}, lambda kb: kb.sync()

    def assert_recovered(self, number, texts, is_acknowledged):
        run_git(self.repo, "fsck", "--strict")
        with KnowledgeBase.open(self.repo) as kb:
            result = kb.set("after", f"kill {number}")
            assert result.commit or result.staged
            stored = {memory["key"]: memory["value"] for memory in kb.export().memories}
            for key, text in texts.items():
                if is_acknowledged or stored.get(key) == text:
                    self.acknowledged[key] = text
                    assert list_version_values(kb, key)[0] == text
            self.acknowledged["after"] = f"kill {number}"
            assert self.acknowledged.items() <= stored.items()
            assert all(key.startswith("mate.") for key in stored.keys() - self.acknowledged.keys())
        rows = get_git_status(self.repo).splitlines()
        staged_memories = ("A  kb/", "M  kb/") if result.staged else ()
        assert [row for row in rows if not row.startswith(staged_memories)] == ["A  mine.py"]


@pytest.mark.parametrize("mode", ["stage", "auto"])
def test_killed_operations_lose_no_data_and_need_no_repair(repo, tmp_path, monkeypatch, mode):
    generator = random.Random(SEED)
    trial, seconds, counts = (
        CrashScenario(repo, tmp_path, generator, mode),
        defaultdict(list),
        Counter(),
    )
    number = 0
    while counts["killed"] < KILL_COUNT:
        number += 1
        operation_name, backend = (
            OPERATION_NAMES[counts["killed"] % 3],
            ("pygit2", "command")[counts["killed"] // 3 % 2],
        )
        texts, operation = getattr(trial, f"prepare_{operation_name}")(number)
        durations = seconds[operation_name, backend][-5:]
        delay = generator.uniform(0, 1.1 * statistics.median(durations)) if durations else None
        trigger_path = None
        if (
            durations and generator.random() < 0.35
        ):  # this window is too short for a random delay to hit
            trigger_path = repo / (
                ".git/kb/advance" if operation_name == "sync" else ".git/index.lock"
            )
            delay = generator.uniform(
                0, 0.0005 if (operation_name, backend) != ("sync", "command") else 0.01
            )
        with monkeypatch.context() as patch:
            patch.setenv("KB_GIT", backend)
            duration = run_and_kill(repo, operation, delay, generator.random() < 0.5, trigger_path)
        seconds[operation_name, backend] += [duration] * bool(duration)
        counts.update(["acknowledged"] if duration else ["killed", operation_name])
        counts["holding index.lock"] += (repo / ".git/index.lock").exists()
        counts["moving files"] += (repo / ".git/kb/advance").exists()
        counts["uncommitted"] += get_git_status(repo) != "A  mine.py"
        trial.assert_recovered(number, texts, bool(duration))
    with KnowledgeBase.open(repo) as kb, KnowledgeBase.open(trial.other_clone) as other_kb:
        assert (kb.sync().conflicts, other_kb.sync().conflicts) == ((), ())
        assert {key: get_value(other_kb, key) for key in trial.acknowledged} == trial.acknowledged
    run_git(tmp_path / "hub.git", "fsck", "--strict")
    assert not [path for path in (repo / ".git").rglob("*.lock") if "kb" not in path.parts]
    print(dict(counts))
