"""The incrementally updated history feed, diffs and past indexes, compared with full scans."""

import random
from contextlib import suppress

import pytest

from keybook import KeybookError
from keybook.model.keys import get_project_of_key, path_to_key
from tests.support import get_value, run_git, write_file

KEYS = ["a.one", "a.two", "a.three", "b.one", "b.two", "c", "project.web.one"]


def apply_random_action(generator, kb, repo):
    key, other = generator.sample(KEYS, 2)
    path, value = repo / f"kb/{key.replace('.', '/')}.md", f"value {generator.randrange(4)}"

    def run_commands(*commands):
        return lambda: [run_git(repo, *command.split(), check=False) for command in commands]

    actions = [
        lambda: kb.set(key, value),
        lambda: kb.set_many({key: value, other: value}),
        lambda: kb.delete(key),
        lambda: kb.move(key, other),
        lambda: write_file(path, value + generator.choice(["\n", "\r\n"])),
        lambda: path.unlink(missing_ok=True),
        run_commands("add -A", "commit -qm Change"),
        run_commands("add -A", "commit -q --amend -m Amended"),
        run_commands(f"checkout -q {generator.choice(['main', 'side'])}"),
        run_commands("add -A", "commit -qm Change", "merge -q --no-edit -X ours main side"),
        run_commands(f"config kb.commit {generator.choice(['auto', 'stage'])}"),
    ]
    with suppress(KeybookError):
        generator.choices(actions, [4, 2, 1, 1, 2, 1, 2, 1, 2, 1, 1])[0]()


def list_all_versions(kb, under):
    """Return the key and commit of each version in the root project, newest first."""
    kb._store.refresh_index()
    history, projects = kb._store.load_history(), kb._store.index.get_project_ids()
    keys = (k for k in history.list_known_keys(under) if not get_project_of_key(k, projects))
    versions = dict.fromkeys(each for key in keys for each in history.get_timeline(key).versions)
    ordered = sorted(versions, key=lambda version: version.order, reverse=True)
    return [(version.key, version.commit) for version in ordered]


def read_values(repo, revision):
    """Return each memory's value at `revision` (None: the working tree), without using kb."""
    if revision is None:
        texts = {str(p.relative_to(repo)): p.read_text() for p in repo.glob("kb/**/*.md")}
    else:
        rows = run_git(repo, "grep", "-z", "^value", revision, "--", "kb", check=False)
        texts = dict(row.partition(":")[2].split("\0") for row in rows.splitlines())
    return {
        path_to_key(path[3:]): text.split("\n---\n")[-1].strip() for path, text in texts.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_random_actions(kb, repo, seed):
    generator, commits = random.Random(seed), []
    run_git(repo, "branch", "side")
    kb.set_many(dict.fromkeys(KEYS, "value 0"))
    for _ in range(50):
        apply_random_action(generator, kb, repo)
        for under in ("", "a"):
            if expected := list_all_versions(kb, under):
                result = kb.history(under or None, limit=2)
                assert [(each.key, each.commit) for each in result.versions] == expected[:2]
                assert result.omitted == len(expected[2:])
        commits.append(run_git(repo, "rev-parse", "HEAD"))
        commit = generator.choice([commits[-1], generator.choice(commits)])
        old, new = read_values(repo, commit), read_values(repo, None)
        changes = kb.diff(commit, all_projects=True).changes
        assert {change.key for change in changes if change.old != change.new} == {
            key for key, _ in old.items() ^ new.items()
        }
        memories = kb.get(at=commit, full=True, all_projects=True).memories
        assert {memory.key: memory.value for memory in memories} == old


def test_previously_read_commit_is_pruned(side, kb, repo):
    kb.set("db", "one")
    kb.set("db", "two")
    write_file(repo / "kb/db.md", "three\n")
    assert get_value(kb, "db", at="HEAD") == "two"
    run_git(repo, "commit", "-qa", "--amend", "-m", "Amended")
    run_git(repo, "reflog", "expire", "--expire=now", "--all")
    run_git(repo, "gc", "-q", "--prune=now")
    kb.set("cache", "Redis")
    assert kb.diff().changes == ()
    assert get_value(kb, "db", at="HEAD~2") == "one"
