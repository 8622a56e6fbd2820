import pytest

from keybook import InvalidInputError, KnowledgeBase, NotFoundError
from tests.support import clone_repository, run_git, write_file

FACTS = {
    "db.engine": "PostgreSQL 16",
    "http.client": "Set maxRetryCount to 3 on the request_builder",
    "deploy.target": "Kubernetes clusters in two regions",
    "auth.provider": "OAuth2 through the company's identity service",
    "team.habit": "She wrote the release notes by hand",
}


def search_keys(kb, query, **options):
    return [hit.key for hit in kb.search(query, **options).results]


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("which database?", "db.engine"),
        ("postgres", "db.engine"),
        ("retry count", "http.client"),
        ("requestBuilder", "http.client"),
        ("kuberentes", "deploy.target"),
        ("k8s", "deploy.target"),
        ("kube", "deploy.target"),
        ("oauth", "auth.provider"),
        ("who writes", "team.habit"),
    ],
)
def test_inflections_abbreviations_and_typos_match(kb, query, key):
    kb.set_many(FACTS)
    assert search_keys(kb, query)[0] == key


def test_a_query_that_matches_nothing_returns_nothing(kb):
    kb.set_many(FACTS)
    assert search_keys(kb, "what is the zebra's favourite xylophone?") == []


def test_the_stores_language_is_stemmed(kb):
    kb.set("логи", "Журналы хранятся в базах")
    assert search_keys(kb, "базой") == []
    write_file(kb.root / "kb.yaml", "format: 1\nlanguage: russian\n")
    assert search_keys(kb, "базой") == ["логи"]
    write_file(kb.root / "kb.yaml", "format: 1\nlanguage: klingon\n")
    with pytest.raises(InvalidInputError, match="russian"):
        kb.search("x")


def test_key_outranks_text_and_text_outranks_reason(kb):
    kb.set("c", "Something else", why="pager")
    kb.set("b", "The pager")
    kb.set("pager", "Something else")
    assert search_keys(kb, "pager") == ["pager", "b", "c"]


def test_adjacent_terms_outrank_scattered_terms(kb):
    filler = "Unrelated words fill this line up. " * 40
    kb.set_many(
        {
            "a": f"Rotate. {filler} Signing. {filler} Keys.",
            "b": f"{filler} Rotate signing keys. {filler}",
        }
    )
    assert search_keys(kb, "rotate signing keys") == ["b", "a"]


@pytest.mark.parametrize("relation", ["adjacent", "linked", "same_commit"])
def test_relevance_propagates_to_neighbors(kb, relation):
    source_key = "z.b" if relation == "adjacent" else "y"
    source_memory = {source_key: "Invoices are archived" + " [[z.a]]" * (relation == "linked")}
    for batch in (
        [source_memory | {"z.a": "For ten years"}]
        if relation == "same_commit"
        else [source_memory, {"z.a": "For ten years"}]
    ):
        kb.set_many(batch)
    kb.set("m.a", "For ten years")
    assert search_keys(kb, "invoices archived years") == [source_key, "z.a", "m.a"]


def test_modifiers_break_ties_and_explanation_sums_to_score(kb):
    for key in ("a", "b", "c"):
        kb.set(key, "Backups run nightly")
    assert search_keys(kb, "backups") == ["c", "b", "a"]
    assert search_keys(kb, "backups", weights={"recency": 0}) == ["a", "b", "c"]
    kb.feedback("b", useful=True)
    kb.index()
    assert search_keys(kb, "backups")[0] == "b"
    kb.set("a", importance=1)
    results = kb.search("backups", explain=True).results
    assert results[0].key == "a"
    assert all(hit.score == pytest.approx(sum(hit.explain.values())) for hit in results)
    write_file(kb.root / "kb.yaml", "format: 1\nranking: {recency: off, importance: 0}\n")
    assert search_keys(kb, "backups") == ["b", "a", "c"]


def test_modifiers_do_not_outweigh_relevance(kb):
    kb.set("old", "Refunds need two approvers", importance=0)
    kb.set("new", "Refunds are logged", importance=1)
    for _ in range(20):
        kb.feedback("new", useful=True)
        kb.feedback("old", useful=False)
    assert search_keys(kb, "refund approvers")[0] == "old"


def test_invalid_weights_and_feedback_are_rejected(kb, shell):
    kb.set("a", "b")
    assert shell("search", "b", "--weight", "recency=soon").code == 2
    assert shell("feedback", "a").code == 2
    assert shell("feedback", "a", "--useless", "--json").json["useless"] == 1
    with pytest.raises(NotFoundError):
        kb.feedback("missing")


def test_the_current_value_outranks_an_older_note_on_the_old_one(kb):
    kb.set("queue.broker", "RabbitMQ")
    kb.set("notes.queue_broker", "Our queue broker is RabbitMQ; the queue broker needs tuning")
    kb.set("queue.broker", "Amazon SQS")
    for query in ("which queue broker?", "queue broker tuning", "is the broker RabbitMQ?"):
        assert search_keys(kb, query)[0] == "queue.broker", query


def test_two_fresh_clones_rank_identically(kb, repo, tmp_path):
    for number in range(6):
        kb.set_many(
            {
                f"area{n % 4}.k{n}": f"cache {'ttl ' * (n % 3)}{number}"
                for n in range(number, 150, 3)
            }
        )
    kb.feedback("area1.k1")
    clones = [
        KnowledgeBase.open(clone_repository(repo, tmp_path / name)) for name in ("one", "two")
    ]
    clones[0].search("a different question comes first")
    run_git(tmp_path / "two", "checkout", "-q", "HEAD~3")
    clones[1].search("cache")
    run_git(tmp_path / "two", "checkout", "-q", "main")
    first, second = (
        [
            (hit.key, hit.explain)
            for hit in store.search("cache ttl", limit=40, explain=True).results
        ]
        for store in clones
    )
    assert len(first) == 40
    assert first == second
