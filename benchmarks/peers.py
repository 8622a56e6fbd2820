"""Compare kb's speed with Remembrane, plain git and a trivial command, on one store."""

from remembrane import MemoryStore

from benchmarks.programs import (
    KB_EXECUTABLE,
    PEER_BIN_DIRECTORY,
    TRIVIAL_COMMAND,
    complete_key,
    run_command,
    start_server,
)
from benchmarks.timing import measure_interleaved, measure_seconds, print_row, print_table_header
from keybook import KnowledgeBase
from keybook.search.embeddings.embedders import DEFAULT_MODEL
from tests.support import make_repository, run_git, write_file

MAX_EMBEDDED_MEMORY_COUNT = 10_000


def print_comparison(label, peer, kb_result, peer_result):
    print_row(label, kb_result, peer, peer_result, f"{peer_result / kb_result:.2f}")


class PeerComparison:
    def __init__(self, corpus, size, directory):
        self.corpus, self.size, self.directory = corpus, size, directory
        self.memories = corpus.generate_memories(size)
        self.repo, self.database = make_repository(directory / "shop"), directory / "remembrane.db"
        self.kb = KnowledgeBase.init(self.repo, commit="auto", embedder=DEFAULT_MODEL)
        self.peer = MemoryStore(self.database)

    def run_all(self):
        print_table_header(f"{self.size:,} memories", "kb, ms", "Beside", "ms", "Times faster")
        texts = [f"{key}: {value}" for key, value in self.memories.items()]
        loads = (
            measure_seconds(self.kb.set_many, self.memories),
            measure_seconds(self.peer.store_many, texts),
        )
        print_comparison("bulk load", "Remembrane", *(1000 * load for load in loads))
        self.compare_python_calls()
        self.compare_mcp_calls()
        self.compare_commands()

    def generate_input(self):
        """Return a random (key, value, question)."""
        return (
            self.corpus.generate_key(),
            self.corpus.generate_value(),
            self.corpus.generate_question(),
        )

    def compare_python_calls(self):
        kb, peer, question = self.kb, self.peer, self.corpus.generate_question
        plain_repo = make_repository(self.directory / "plain")
        run_git(plain_repo, "config", "gc.auto", "0")
        for key, value in self.memories.items():
            write_file(plain_repo / "kb" / f"{key.replace('.', '/')}.md", value)
        run_git(plain_repo, "add", ".")
        run_git(plain_repo, "commit", "-qm", "Load")

        def commit_with_git(item):
            write_file(plain_repo / (path := f"kb/{item[0].replace('.', '/')}.md"), item[1])
            run_git(plain_repo, "add", path)
            run_git(plain_repo, "commit", "-qm", "Write")

        def search_peer(query):
            return peer.recall(query, k=10)

        def search_kb(query, mode="lexical"):
            assert kb.search(query, mode=mode).mode == mode

        def run_kb_turn(item):
            kb.set(*item[:2])
            search_kb(item[2])

        def run_peer_turn(item):
            peer.store(text := f"{item[0]}: {item[1]}")
            peer.conflicts(text)
            search_peer(item[2])

        print_comparison(
            "Python: lexical search",
            "Remembrane",
            *measure_interleaved(question, search_kb, search_peer),
        )
        if self.size <= MAX_EMBEDDED_MEMORY_COUNT:
            hybrid_times = measure_interleaved(
                question, lambda query: search_kb(query, "hybrid"), search_peer
            )
            print_comparison("Python: hybrid search", "Remembrane", *hybrid_times)
        writes = measure_interleaved(
            self.generate_input, lambda item: kb.set(*item[:2]), commit_with_git
        )
        print_comparison("Python: write, check and commit", "`git add`, `git commit`", *writes)
        turns = measure_interleaved(
            self.generate_input, run_kb_turn, run_peer_turn, rounds=3, samples_per_round=8
        )
        print_comparison("Python: write with check, then search", "Remembrane", *turns)

    def compare_mcp_calls(self):
        with (
            start_server(self.repo, KB_EXECUTABLE, "mcp") as call_kb,
            start_server(
                self.directory, PEER_BIN_DIRECTORY / "remembrane-mcp", "--db", self.database
            ) as call_peer,
        ):
            searches = measure_interleaved(
                self.corpus.generate_question,
                lambda query: call_kb("kb_search", query=query, limit=5),
                lambda query: call_peer("memory_recall", query=query, k=5),
            )
            print_comparison("MCP: lexical search", "Remembrane", *searches)
            writes = measure_interleaved(
                self.generate_input,
                lambda item: call_kb("kb_set", keypath=item[0], value=item[1]),
                lambda item: call_peer("memory_store", content=f"{item[0]}: {item[1]}"),
            )
            print_comparison("MCP: write, check and commit", "Remembrane, unchecked", *writes)
            print_comparison(
                "MCP: peak memory, in MB",
                "Remembrane",
                call_kb.get_peak_megabytes(),
                call_peer.get_peak_megabytes(),
            )

    def compare_commands(self):
        def run_kb(*arguments, **environment):
            run_command(self.repo, KB_EXECUTABLE, *arguments, **environment)

        def search_peer(query):
            run_command(
                self.directory,
                PEER_BIN_DIRECTORY / "remembrane",
                "--db",
                self.database,
                "recall",
                query,
            )

        def compare_command(label, peer, inputs, call_kb, call_peer):
            print_comparison(
                label,
                peer,
                *measure_interleaved(inputs, call_kb, call_peer, rounds=5, samples_per_round=3),
            )

        def search_lexical(query):
            run_kb("search", "--mode", "lexical", query)

        def search_hybrid(query):
            run_kb("search", query, KB_EMBEDDER=DEFAULT_MODEL)

        keys = list(self.memories)
        compare_command(
            "`kb search`, lexical",
            "`remembrane recall`",
            self.corpus.generate_question,
            search_lexical,
            search_peer,
        )
        if self.size <= MAX_EMBEDDED_MEMORY_COUNT:
            compare_command(
                "`kb search`, hybrid",
                "`remembrane recall`",
                self.corpus.generate_question,
                search_hybrid,
                search_peer,
            )
        for label, call_kb in {
            "`kb get KEY`": lambda key: run_kb("get", key),
            "`kb history KEY`": lambda key: run_kb("history", key),
            "key completion": lambda key: complete_key(self.repo, key[: key.index(".") + 2]),
            "`kb set`": lambda key: run_kb("set", key, self.corpus.generate_value()),
        }.items():
            compare_command(
                label,
                "a trivial typer command",
                lambda: self.corpus.random.choice(keys),
                call_kb,
                lambda _: run_command(self.repo, *TRIVIAL_COMMAND),
            )
