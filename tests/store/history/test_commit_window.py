"""Reads that index only a window of recent commits, compared with a fully indexed clone."""

import random
import subprocess

import pytest

from keybook import KnowledgeBase
from keybook.store.history import commit_index
from tests.support import clone_repository, run_git, write_file

WINDOW_SIZE = 6
KEYS = [
    f"{area}.{leaf}" for area in ("api", "worker", "db") for leaf in ("port", "timeout", "note")
]
QUERIES = ("port", "request timeout", "current api timeout", "8001", "service")


@pytest.fixture(autouse=True)
def _shorten_window(monkeypatch):
    monkeypatch.setattr(commit_index, "WINDOW_SIZE", WINDOW_SIZE)


def generate_edit(generator, files):
    """Return `files` with one or two memories set, deleted or moved, or with the code changed."""
    files = dict(files)
    for key in generator.sample(KEYS, generator.choice([0, 1, 1, 2])):
        path, action = f"kb/{key.replace('.', '/')}.md", generator.random()
        memories = sorted(name for name in files if name.endswith(".md"))
        if action < 0.1:
            files.pop(path, None)
        elif action < 0.2 and memories and path not in files:
            files[path] = files.pop(generator.choice(memories))
        elif action < 0.3 and path in files and not files[path].startswith("---"):
            files[path] = f"---\ncategory: fact\n---\n{files[path]}"
        else:
            number = generator.randrange(4)
            files[path] = generator.choice(
                [
                    f"The API port is 800{number}.\n",
                    f"The request timeout is {number + 2} seconds.\n",
                ]
            )
    return files | {"app.py": f"print({generator.random()})\n"}


def add_random_history(repo, generator, commit_count):
    """Append `commit_count` first-parent commits; some merge a branch that forked long before."""
    lines, chain = [], [(run_git(repo, "rev-parse", "HEAD"), {})]
    settings = f"kb/kb.yaml\ndata <<END\n{(repo / 'kb/kb.yaml').read_text()}END"

    def add_commit(branch, files, parent, merged=None):
        mark = f":{len(lines) + 1}"
        lines.extend([f"commit refs/heads/{branch}", f"mark {mark}"])
        lines.append(f"committer T <t@example.com> {4_000_000_000 + 1000 * len(lines)} +0000")
        lines.extend(["data 6", "Change", f"from {parent}", *[f"merge {merged}"] * bool(merged)])
        lines.extend(["deleteall", f"M 644 inline {settings}"])
        lines.extend(f"M 644 inline {path}\ndata {len(t)}\n{t}" for path, t in files.items())
        return mark, files

    for _ in range(commit_count):
        parent, files = chain[-1]
        if generator.random() < 0.25:
            fork, fork_files = generator.choice(chain)
            side, side_files = add_commit("side", generate_edit(generator, fork_files), fork)
            merged = {
                path: text
                for path, text in side_files.items()
                if text != fork_files.get(path) or generator.random() < 0.1
                if generator.random() < 0.8
            }
            chain.append(add_commit("main", files | merged, parent, side))
        else:
            chain.append(add_commit("main", generate_edit(generator, files), parent))
    stream = "\n".join([*lines, ""]).encode()
    subprocess.run(["git", "fast-import", "--quiet", "--force"], cwd=repo, input=stream, check=True)
    run_git(repo, "reset", "-q", "--hard")


def open_clones(repo):
    return [KnowledgeBase.open(clone_repository(repo, repo.parent / name)) for name in "ab"]


def get_commits(kb):
    return kb._store.load_history(allow_partial=True).commits


def add_commits(repo, files_by_commit):
    for files in files_by_commit:
        for path, text in files.items():
            write_file(repo / path, text)
        run_git(repo, "add", "-A")
        run_git(repo, "commit", "-qm", "Change", "--allow-empty")


def list_annotated_ids(kb):
    hits = (hit for query in QUERIES for hit in kb.search(query).results)
    return {line.partition(":")[0] for hit in hits for line in hit.findings}


@pytest.mark.parametrize("seed", [0, 6, 8, 12, 25])
def test_partial_index_matches_full_index(side, kb, repo, seed):
    generator = random.Random(seed)
    add_random_history(repo, generator, 40)
    partial, full = open_clones(repo)
    for distance in (20, 18, 19, 3, 0):  # Fresh, advanced, rewound, far behind, advanced.
        for name in "ab":
            run_git(repo.parent / name, "checkout", "-q", f"origin/main~{distance}")
        full.history()
        for query in QUERIES:
            actual, expected = (
                {
                    hit.key: hit.explain | {"superseded": 0}
                    for hit in each.search(query, explain=True).results
                }
                for each in (partial, full)
            )
            assert actual == expected
        partial.context("port")
        assert get_commits(partial).boundary
        assert not get_commits(full).boundary
    annotated_ids = list_annotated_ids(partial)
    reference = KnowledgeBase.open(clone_repository(repo, repo.parent / "reference"))
    assert partial.history(limit=500) == reference.history(limit=500)
    assert not get_commits(partial).boundary
    findings = reference.check(all=True).findings
    assert annotated_ids <= {f"{finding.rule} {finding.id}" for finding in findings}
    assert partial.check(all=True).findings == findings


def test_first_search_indexes_only_the_window(side, kb, repo):
    add_random_history(repo, random.Random(0), 60)
    partial, _ = open_clones(repo)
    partial.search("port")
    token = partial._store.load_history(allow_partial=True).token
    (commit_count,) = partial._store.index._db.execute("SELECT count(*) FROM commits").fetchone()
    assert WINDOW_SIZE < commit_count <= 2 * WINDOW_SIZE + 1
    assert partial._store.load_history().token != token


def test_findings_from_before_the_window_appear_on_completion(kb, repo):
    memories = {
        "kb/api/port.md": "The API port is 8000.\n",
        "kb/deploy/health.md": "The health check calls the API on port 8000.\n",
        "kb/build.md": "The build script is `scripts/build.sh`.\n",
        "scripts/build.sh": "make\n",
    }
    add_commits(repo, [memories, {"kb/api/port.md": "The API port is 9000.\n"}])
    run_git(repo, "mv", "scripts/build.sh", "scripts/make.sh")
    add_commits(repo, [{}] * (WINDOW_SIZE + 2))
    partial, full = open_clones(repo)

    def list_findings(each):
        return {hit.key: hit.findings for hit in each.search("port build").results if hit.findings}

    assert list_findings(partial) == {}
    for each in (partial, full):
        each.history("build")
    assert {"deploy.health", "build"} <= list_findings(full).keys()
    assert list_findings(partial) == list_findings(full)


def test_findings_inside_the_window_are_shown_at_once(kb, repo):
    memories = dict.fromkeys(["kb/api/port.md", "kb/server/api_port.md"], "The API port is 8000.\n")
    add_commits(repo, [memories, *[{}] * (WINDOW_SIZE + 2)])
    add_commits(repo, [{"kb/server/api_port.md": "The API port is 9000.\n"}])
    partial, full = open_clones(repo)
    full.history()
    assert list_annotated_ids(partial) == list_annotated_ids(full) != set()
    assert get_commits(partial).boundary


def test_a_change_from_before_the_window_still_demotes_the_old_value(kb, repo):
    note = {"kb/notes/broker.md": "Our queue broker is RabbitMQ; the queue broker needs tuning\n"}
    versions = [{"kb/queue/broker.md": f"{name}\n"} for name in ("RabbitMQ", "Amazon SQS")]
    add_commits(repo, [versions[0], note, versions[1], *[{}] * (WINDOW_SIZE + 2)])
    kb.index()
    assert kb.search("queue broker tuning").results[0].key == "queue.broker"


def test_message_of_a_commit_without_memories_is_empty(kb, repo):
    add_commits(repo, [{"app.py": "pass\n"}])
    commits = get_commits(kb)
    assert commits.get_message(commits.head) == ""
