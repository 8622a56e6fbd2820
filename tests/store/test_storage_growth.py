"""The size of git objects, the journal and local data stays proportional to the memories."""

import itertools

import pytest

from keybook import KnowledgeBase, NotFoundError
from keybook.model.document import hash_text
from keybook.store.local import episodes
from tests.git.tools import (
    get_git_status,
    list_version_values,
    posix_only,
    start_forked,
    wait_for_exit_code,
    write_script,
)
from tests.support import run_git, write_file


def count_git_objects(repo):
    rows = (row.split(": ") for row in run_git(repo, "count-objects", "-v").splitlines())
    return {name: int(number) for name, number in rows}


def generate_sampled_texts():
    """Yield texts whose blobs are in the directory that git samples to count loose objects."""
    texts = (f"text {number}" for number in itertools.count())
    return (text for text in texts if hash_text(f"{text}\n".encode()).startswith("17"))


@posix_only
def test_loose_objects_are_packed_and_packs_consolidated(side, kb, repo):
    run_git(repo, "config", "gc.auto", "1")
    # Git keeps packs that double in size, and this few objects cannot form four of those.
    run_git(repo, "config", "gc.autoPackLimit", "3")
    for hook in ("pre-auto-gc", "reference-transaction"):
        write_script(repo / ".git/hooks" / hook, f"touch {repo}/ran")
    write_file(repo / "app.py", "staged\n")
    run_git(repo, "-c", "core.hooksPath=/dev/null", "add", "app.py")
    texts = list(itertools.islice(generate_sampled_texts(), 10))
    for text in texts:
        assert kb.set("a", text).commit
    object_counts = count_git_objects(repo)
    assert (
        object_counts["count"] <= 4
        and 1 <= object_counts["packs"] <= 3
        and not object_counts["garbage"]
    )
    assert list_version_values(kb, "a") == texts[::-1]
    assert get_git_status(repo) == "M  app.py"
    run_git(repo, "fsck", "--strict")


@pytest.mark.parametrize("setting", ["gc.auto=0", "gc.auto=1k", "maintenance.auto=false"])
def test_packing_follows_gits_settings(kb, repo, setting):
    run_git(repo, "config", "gc.auto", "1")
    run_git(repo, "config", *setting.split("="))
    for text in itertools.islice(generate_sampled_texts(), 2):
        kb.set("a", text)
    assert not count_git_objects(repo)["packs"]


def test_packing_failure_does_not_fail_the_write(kb, repo, monkeypatch):
    run_git(repo, "config", "gc.auto", "1")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert all(
            kb.set("a", text).commit for text in itertools.islice(generate_sampled_texts(), 3)
        )
    assert not count_git_objects(repo)["packs"]


@posix_only
def test_packing_with_concurrent_writers(repo):
    KnowledgeBase.init(repo, commit="auto").close()
    run_git(repo, "config", "gc.auto", "1")
    # Git keeps packs that double in size, and this few objects cannot form four of those.
    run_git(repo, "config", "gc.autoPackLimit", "3")
    texts = list(itertools.islice(generate_sampled_texts(), 45))

    def write_texts(writer):
        with KnowledgeBase.open(repo) as kb:
            assert all(kb.set(f"w{writer}", text).commit for text in texts[writer::3])

    children = [start_forked(lambda writer=writer: write_texts(writer)) for writer in range(3)]
    assert [wait_for_exit_code(child) for child in children] == [0] * 3
    assert count_git_objects(repo)["packs"] and get_git_status(repo) == ""
    run_git(repo, "fsck", "--strict")


def test_bulk_load_creates_one_pack_and_no_large_scratch_directory(kb, repo):
    write_file(repo / ".git/info/attributes", "*.md text\n")
    write_file(kb.root / "by_hand.md", "one\r\ntwo\r\n")
    kb.commit()
    assert run_git(repo, "cat-file", "-s", "HEAD:kb/by_hand.md") == "8"
    kb.set_many({f"n{number % 3}.k{number}": f"text {number}" for number in range(600)})
    assert (count_git_objects(repo)["in-pack"], get_git_status(repo)) == (600, "")
    assert all(path.stat().st_size <= 4096 for path in kb.root.glob(".local/scratch"))
    run_git(repo, "fsck", "--strict")


@pytest.mark.parametrize("location", ["info", "setting", "directory", "tracked only"])
def test_a_filter_is_found_wherever_git_finds_it(repo, tmp_path, location):
    run_git(repo, "config", "filter.rot.clean", "tr a-z n-za-m")
    run_git(repo, "config", "core.attributesFile", str(tmp_path / "attributes"))
    KnowledgeBase.init(repo, commit="auto").close()
    files = {"info": repo / ".git/info/attributes", "setting": tmp_path / "attributes"}
    write_file(file := files.get(location, repo / "kb/.gitattributes"), "private.md filter=rot\n")
    if location == "tracked only":
        run_git(repo, "add", "kb")
        run_git(repo, "commit", "-qm", "Filter")
        file.unlink()
    with KnowledgeBase.open(repo) as kb:
        kb.set("deep.private", "abc")
    assert run_git(repo, "show", "HEAD:kb/deep/private.md") == "nop"


@pytest.mark.parametrize("word", ["plain ", "память ", "記憶"])
def test_journal_grows_by_each_text_plus_a_constant(kb, repo, word):
    journal = repo / ".git/kb/journal.jsonl"
    before, texts = journal.stat().st_size, [f"{word * 500}{number}" for number in range(5)]
    for text in texts:
        kb.set("a", text)
        kb.set("a", text)
    assert journal.stat().st_size - before <= sum(len(text.encode()) + 400 for text in texts)
    kb.index()
    assert list_version_values(kb, "a") == texts[::-1]


def test_oldest_episodes_are_evicted(kb, monkeypatch):
    monkeypatch.setattr(episodes, "_MAX_EPISODES", 2)
    ids = []
    for number in range(4):
        ids.append(kb.episode_start(f"Tune the cache {number}").id)
        kb.episode_event(ids[-1], "Measured it")
    assert {episode.id for episode in kb.episode_list("cache").episodes} == set(ids[2:])
    with pytest.raises(NotFoundError):
        kb.episode_show(ids[1])
