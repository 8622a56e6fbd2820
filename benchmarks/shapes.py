"""Time worst-case store shapes and cold starts. Each builder's docstring is its table title."""

import shutil
import statistics
import subprocess
import uuid
from functools import partial

from benchmarks import operations
from benchmarks.programs import KB_EXECUTABLE, run_command
from benchmarks.timing import measure_interleaved, measure_seconds, print_row, print_table_header
from keybook import KnowledgeBase
from tests.support import clone_repository, make_repository, run_git, write_file


def create_store(directory, memories):
    with KnowledgeBase.init(make_repository(directory), commit="auto") as kb:
        kb.set_many(memories)
    return directory


def add_commits(repo, commits, merge_interval=None):
    """Append `commits`, each a `{path: text}` mapping, to `main`.

    One of every `merge_interval` is made on a side branch, and merged by an additional commit.
    """
    lines = ["reset refs/heads/main", "from " + run_git(repo, "rev-parse", "HEAD")]
    for number, files in enumerate(commits):
        header = [f"committer T <t@example.com> {1700000000 + number} +0000", "data 6", "Change"]
        edits = [f"M 644 inline {p}\ndata {len(text) + 1}\n{text}" for p, text in files.items()]
        if merge_interval and number % merge_interval == 1:
            lines += ["commit refs/heads/side", *header, "from refs/heads/main", *edits]
            header.append("merge refs/heads/side")
        lines += ["commit refs/heads/main", *header, *edits]
    stream = "\n".join([*lines, ""]).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=stream, check=True)
    run_git(repo, "reset", "-q", "--hard")
    return repo


def generate_changes(corpus, keys, count):
    changed_keys = corpus.random.choices(keys, k=count)
    return [{f"kb/{key.replace('.', '/')}.md": corpus.generate_value()} for key in changed_keys]


def build_long_history(corpus, directory):
    """20,000 commits on 1,000 memories"""
    memories = corpus.generate_memories(1000)
    return add_commits(
        create_store(directory, memories), generate_changes(corpus, list(memories), 20_000)
    )


def build_wide_subtree(corpus, directory):
    """5,000 keys under one parent"""
    return create_store(
        directory, {f"notes.note{number}": corpus.generate_value() for number in range(5000)}
    )


def build_long_values(corpus, directory):
    """100 memories of 100 KB"""
    texts = (
        "\n\n".join(corpus.generate_value() for _ in range(1500))[:100_000] for _ in range(100)
    )
    return create_store(directory, {corpus.generate_key(): text for text in texts})


def build_large_repository(corpus, directory):
    """1,000 memories among 100,000 other files"""
    other_files = {f"src/part{n // 100}/file{n}.py": f"print({n})" for n in range(100_000)}
    return add_commits(create_store(directory, corpus.generate_memories(1000)), [other_files])


def build_ordinary_store(corpus, directory):
    """10,000 memories"""
    return create_store(directory, corpus.generate_memories(10_000))


def measure_first_searches(corpus, repo, directory):
    """Return the milliseconds of the first search in a new clone and after a branch switch."""

    def measure_search():
        return 1000 * measure_seconds(
            run_command, copy, KB_EXECUTABLE, "search", corpus.generate_question()
        )

    copy = clone_repository(repo, directory)
    clone_time = measure_search()
    keys = run_command(copy, KB_EXECUTABLE, "list").decode().split()
    run_git(copy, "branch", "before")
    add_commits(copy, generate_changes(corpus, keys, 50))
    measure_search()
    run_git(copy, "checkout", "-q", "before")
    return clone_time, measure_search()


def measure_episodes(corpus, directory):
    stores = [
        KnowledgeBase.open(
            create_store(directory / name, corpus.generate_memories(1000)), embedder=False
        )
        for name in "ab"
    ]
    for kb, count in zip(stores, (100, 10_000), strict=True):
        for _ in range(count):
            episode = kb.episode_start(corpus.generate_question())
            kb.episode_event(episode.id, corpus.generate_value())
            kb.episode_end(episode.id, corpus.generate_sentence())
    print_table_header("Episodes", "100", "10,000")
    print_row(
        "context, ms",
        *measure_interleaved(corpus.generate_question, *(kb.context for kb in stores)),
    )


def measure_history_lengths(corpus, directory, commit_counts=(300, 3000, 20_000)):
    """Time the first search in a fresh clone of 1,000 memories, by the length of its history."""
    memories = corpus.generate_memories(1000)
    generators = {
        "commits to the store": lambda count: generate_changes(corpus, list(memories), count),
        "commits to code": lambda count: [{f"src/f{n % 50}.py": f"x = {n}"} for n in range(count)],
    }

    def search_in_clone(repo, query):
        shutil.rmtree(repo / "kb/.local", ignore_errors=True)
        run_command(repo, KB_EXECUTABLE, "search", query)

    print_table_header("The first `kb search` in a clone, ms", *(f"{n:,}" for n in commit_counts))
    for title, generate_commits in generators.items():
        searches = []
        for count in commit_counts:
            repo = create_store(directory / f"{title} {count}", memories)
            add_commits(repo, generate_commits(count), merge_interval=10)
            clone = clone_repository(repo, directory / f"{title} {count} clone")
            searches.append(partial(search_in_clone, clone))
        times = measure_interleaved(
            corpus.generate_question, *searches, rounds=3, samples_per_round=1
        )
        print_row(title, *times)


def open_revised_store(corpus, directory, size, commit_mode):
    """Open a store of `size` memories with three later commits and three uncommitted edits."""
    memories = corpus.generate_memories(size) | {"sample.key": corpus.generate_value()}
    repo = create_store(directory, memories)
    add_commits(repo, generate_changes(corpus, list(memories), 3))
    for files in generate_changes(corpus, list(memories), 3):
        for path, text in files.items():
            write_file(repo / path, text)
    run_git(repo, "config", "kb.commit", commit_mode)
    return KnowledgeBase.open(repo, embedder=False)


HISTORY_OPERATIONS = {
    "get KEY": lambda kb: kb.get("sample.key"),
    "get KEY --at": lambda kb: kb.get("sample.key", at="HEAD~2"),
    "history KEY": lambda kb: kb.history("sample.key", limit=1),
    "history": lambda kb: kb.history(),
    "diff": lambda kb: kb.diff(),
    "diff REV": lambda kb: kb.diff("HEAD~2"),
    "diff REV REV": lambda kb: kb.diff("HEAD~2", "HEAD"),
    "snapshot": lambda kb: kb.snapshot(f"s{uuid.uuid4().hex}"),
}


def measure_store_sizes(corpus, directory, commit_mode, sizes=(1000, 10_000)):
    """Time the operations that must not grow with the store, when idle and just after a write."""
    stores = [
        open_revised_store(corpus, directory / f"{commit_mode}{size}", size, commit_mode)
        for size in sizes
    ]
    headings = (f"{size:,}{state}" for size in sizes for state in ("", ", after a write"))
    print_table_header(f"In one process, `{commit_mode}` mode, ms", *headings)
    for title, operation in HISTORY_OPERATIONS.items():
        samples = [[] for _ in range(2 * len(stores))]
        for _ in range(15):
            for number, kb in enumerate(stores):
                kb.set("sample.written", corpus.generate_value())
                samples[2 * number + 1].append(measure_seconds(operation, kb))
                samples[2 * number].append(measure_seconds(operation, kb))
        print_row(title, *(1000 * statistics.median(times) for times in samples))


SHAPES = (build_long_history, build_wide_subtree, build_long_values, build_large_repository)


def measure_shapes(corpus, directory):
    first_search_times = {}
    for build_store in (*SHAPES, build_ordinary_store):
        repo = build_store(corpus, directory / build_store.__name__)
        first_search_times[build_store.__doc__] = measure_first_searches(
            corpus, repo, directory / f"{build_store.__name__}_clone"
        )
        if build_store in SHAPES:
            operations.measure_operations(build_store.__doc__, repo, corpus)
    print_table_header("The first `kb search`, ms", "In a fresh clone", "After a branch switch")
    for title, times in first_search_times.items():
        print_row(title, *times)
    measure_episodes(corpus, directory)
    measure_history_lengths(corpus, directory)
    for commit_mode in ("auto", "stage"):
        measure_store_sizes(corpus, directory, commit_mode)
