"""Links in every form: resolution, findings, moves and imports."""

import posixpath
import random

import pytest

from keybook.model.links import find_links
from keybook.store.index.files import FileIndex
from keybook.web.markdown import render_markdown


def write_files(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def get_memory(kb, key):
    return kb.get(key).memories[0]


def list_link_messages(kb):
    return [each.message for each in kb.check().findings if each.rule == "broken-link"]


def render_note(text):
    files = {
        "concepts.md": "a",
        "topic/concepts.md": "b",
        "node/js.md": "c",
        "a/pool.md": "---\ntitle: Billing\naliases: [Invoices]\n---\nd",
        "b/pool.md": "e",
        "My Note.md": "f",
    }
    index = FileIndex.from_files({p: t.encode() for p, t in (files | {"n.md": text}).items()}, "en")
    source = index.get_record("n").link_source
    links = index.links.create_resolver().resolve_memory_links(find_links(text), source)
    return render_markdown(text, links, str)


@pytest.mark.parametrize(
    ("text", "key", "label"),
    [
        ("[[Concepts|dendron://vault/topic.concepts]]", "topic.concepts", "Concepts"),
        ("[[Concepts|topic.concepts#top]]", "topic.concepts", "Concepts"),
        ("[[`code`|topic.concepts]]", "topic.concepts", "`code`"),
        ("[[topic/Concepts#^block|the idea]]", "topic.concepts", "the idea"),
        ("| a |\n|---|\n| [[a.pool\\|concepts]] |", "a.pool", "concepts"),
        ("![[topic.*]]", "topic", "topic"),
        ("[[pool|topic.Concepts]]", "topic.concepts", "pool"),
        ("[[Concepts|Node.js]]", "concepts", "Node.js"),
        ("- one `\n- [[Billing]]\n- two `", "a.pool", "Billing"),
        ("[[node.js]]", "node.js", "node.js"),
        ("[[Billing]]", "a.pool", "Billing"),
        ("[[invoices]]", "a.pool", "invoices"),
        ("[x](My%20Note.md#top)", "my_note", "x"),
        ('[x](<My Note.md> "title")', "my_note", "x"),
        ("[x][1]\n\n[1]: ./a/pool.md", "a.pool", "x"),
    ],
)
def test_link_forms(text, key, label):
    assert f'<a href="{key}">{label}</a>' in render_note(text)


def test_ambiguous_and_broken_links_are_marked():
    assert 'title="Ambiguous: a.pool, b.pool"' in render_note("[[pool]]")
    assert "No such memory" in render_note("[[Concepts|topic.gone]]")
    assert "No such memory" in render_note("[[Concepts|other.vault#top]]")


def test_findings_name_candidates_and_ignore_attachments_and_code(kb):
    text = "![[Tasks.base]] ![[c.xyz]] [[b.m4a]] [s](../x.md) [[pool]]\n\n    [[tool.uv.index]]"
    kb.set_many({"a.pool": "One", "b.pool": "Two", "note": text})
    assert list_link_messages(kb) == ["note links to [[pool]], which is ambiguous: a.pool, b.pool"]


def test_deleting_a_target_reports_paths_and_front_matter(kb):
    note = '---\nup: "[[Atlas]]"\n---\n[Map](map.md)\n'
    write_files(kb.root, {"map.md": "---\ntitle: Atlas\n---\nText\n", "note.md": note})
    assert get_memory(kb, "map").backlinks == ("note",)
    assert [each.rule for each in kb.delete("map").findings].count("broken-link") == 2
    assert len(list_link_messages(kb)) == 2


def test_deleting_reports_links_by_alias_and_to_a_subtree(kb):
    files = {"a/map.md": "---\naliases: [Atlas]\n---\nText\n", "note.md": "[[Atlas]] [[a]] [[b]]"}
    write_files(kb.root, files)
    findings = [each for each in kb.delete("a.map").findings if each.rule == "broken-link"]
    assert {each.message: each.fix for each in findings} == {
        "note links to [[Atlas]], which does not exist": "kb restore a.map",
        "note links to [[a]], which does not exist": "kb edit note",
    }


def test_changing_a_title_reports_its_links(kb):
    write_files(kb.root, {"map.md": "---\ntitle: Atlas\n---\nText\n", "note.md": "[[Atlas]]"})
    kb.commit()
    write_files(kb.root, {"map.md": "---\ntitle: Globe\n---\nText\n"})
    assert list_link_messages(kb) == ["note links to [[Atlas]], which does not exist"]


def test_only_embeds_that_are_unlike_files_are_broken(kb):
    text = "![[a.xyz]] [[Site|https://example.com/x]] ![[b.gone]] ![[c.d#top]] ![[c.long-name]]"
    kb.set_many({"a": "One", "b.kept": "Two", "note": text})
    links = sorted(message.split()[3] for message in list_link_messages(kb))
    assert links == ["[[b.gone]],", "[[c.d#top]],", "[[c.long-name]],"]


def test_linked_keys_cost_one_query_without_links():
    files = {"a.md": b"---\ntitle: Atlas\n---\nx", "b.md": b"[[Atlas]]", "c.md": b"x", "d.md": b"x"}
    index, queries = FileIndex.from_files(files, "en"), []
    a, b, *unlinked = records = index.list_memories()
    assert index.get_linked_keys(records, 5) == {a.id: ["b"], b.id: ["a"]}
    index._db.set_trace_callback(queries.append)
    assert index.get_linked_keys(unlinked, 5) == {}
    assert len(queries) == 1


def test_import_keeps_a_name_that_ends_like_a_markdown_suffix(kb, tmp_path):
    note = "[[topic.markdown]] [[topic.md]] [[note.markdown]]"
    files = {"topic.md": "Parent", "topic.markdown.md": "Child", "note.md": note}
    write_files(tmp_path / "vault", files)
    kb.import_(tmp_path / "vault")
    assert get_memory(kb, "note").value == note
    assert get_memory(kb, "note").links == ("topic.markdown", "topic")


def test_import_keeps_targets_whose_names_give_one_key(kb, tmp_path):
    note = "[[C++]] [sharp](C%23.md)"
    write_files(tmp_path / "vault", {"C#.md": "Sharp", "C++.md": "Plus", "a.b.md": note})
    for _ in range(2):
        assert kb.import_(tmp_path / "vault").disagreements == ()
        links = get_memory(kb, "a.b").links
        assert [get_memory(kb, key).value for key in links] == ["Plus", "Sharp"]


def index_directory(root):
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.md")}
    return FileIndex.from_files(files, "en")


def describe_links(root):
    """Return, by first line, each note's links as (label, first line of the target)."""
    index = index_directory(root)
    resolver, notes = index.links.create_resolver(), {}
    for record in index.list_memories():
        links = notes[record.value.split("\n")[0]] = []
        for link in index.links.get_links(record.id):
            resolved = resolver.resolve_link(link, record.link_source)
            label = link.get_label(resolved.target) if link.is_wiki else link.text.split("]")[0]
            shows_key = link.is_embed or (
                "|" not in link.text and label.removeprefix("/") == resolved.key
            )
            assert resolved.key, (record.key, link.text)
            links.append((shows_key or label, index.get_record(resolved.key).value.split("\n")[0]))
        for link in find_links(record.value):
            if not link.is_wiki:
                assert ((root / record.path).parent / link.targets[0].name).resolve().is_file()
    return notes


@pytest.mark.parametrize("seed", range(3))
def test_random_moves_keep_every_target_and_label(kb, repo, seed):
    rng = random.Random(seed)
    keys = [f"{parent}.n{number}" for number, parent in enumerate(["a", "a", "a.b", "c", "c.d"])]
    files = {"../source.py": "", "My Note.md": "Spaced", "a/b.md": "Parent", "c.md": "Root"}
    for number, key in enumerate(keys):
        other = rng.choice(keys)
        path, leaf = key.replace(".", "/") + ".md", other.rpartition(".")[2]
        relative = posixpath.relpath(other.replace(".", "/") + ".md", posixpath.dirname(path))
        files[path] = (
            f'---\ntitle: Title {number}\nup: ["[[{leaf}]]", "[[{other}|up]]"]\n---\n'
            f"Note {number}\n[[{other}]] [[{leaf.upper()}]] [[{other}#h|see]] [[Ann|{other}]]"
            f" ![[{other}#^b]] [[{other.replace('.', '/')}]] [[x|dendron://v/{other}]] [[Alias]]"
            f" [[/{other}]] [[{leaf}.md]] [[./{relative}]] ![[{other}.*]] [[{leaf}#h|Two Words]]"
            f" [[Title {keys.index(other)}]] [[Title {keys.index(other)}|titled]] [[c]] [[Up|a.b]]"
            f" [c]({relative} 'title') ![d]({relative}) [e]({'../' * key.count('.')}My%20Note.md)"
            f" [a]({relative}#h) [b](<{relative}>) [s]({'../' * key.count('.')}../source.py)\n\n"
            f"| h |\n|---|\n| [[{leaf}]] [[{other}\\|cell]] |\n\n[r]: {relative}\n"
        )
    write_files(kb.root, files | {"z/z.md": "---\naliases: [Alias]\n---\nAliased\n"})
    expected = describe_links(kb.root)
    new_keys = ["alias", "ann", "see", "cell", "n0", "q.n1", "q.r.n2", "w.n3", "n4"]
    for new_key in rng.sample(new_keys, 6):
        kb.move(rng.choice(sorted(index_directory(kb.root).get_summaries())), new_key)
        actual = describe_links(kb.root)
        for note, links in expected.items():
            for (label, text), (new_label, new_text) in zip(links, actual[note], strict=True):
                assert new_text == text
                assert True in (label, new_label) or new_label == label
