"""Labelled examples for the checker's classifier, from replays of `benchmarks/data`."""

import json
import random
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from keybook import KnowledgeBase
from keybook.check.claims.lexicon import get_lexicon
from keybook.check.claims.parser import parse_memory
from keybook.check.documents.discovery import is_instruction_file
from keybook.check.matching.candidates import CandidateFinder
from keybook.check.matching.edits import list_edits
from keybook.check.matching.features.extraction import extract_features
from keybook.check.matching.term_statistics import TermStatistics
from keybook.model.document import render_document
from keybook.model.keys import key_to_path, parse_key
from keybook.model.settings import CheckSettings
from keybook.store.index.full_text import Index

DATA_DIRECTORY = Path(__file__).parent.parent / "benchmarks" / "data"
LEXICON = get_lexicon(CheckSettings())

# Each rewrites a sentence into one that contradicts it.
MUTATIONS = [
    (r"\b(is|are|shall|must|should|will|can|does) not\b", r"\1"),
    (r"\b(is|are|shall|must|should|will)\b(?! not| never)", r"\1 not"),
    (r"\bcan\b", "cannot"),
    (r"\bcannot\b", "can"),
    (r"\b([Nn])ever\b", "always"),
    (r"\balways\b", "never"),
    (r"\ball\b", "only some"),
    (r"\bonly ", ""),
    (r"\bshall (allow|permit|accept|display|show)\b", r"shall only \1"),
    (r"\bbefore\b", "after"),
    (r"\benabled\b", "disabled"),
    (r"(?<![\w.:-])\d{1,4}(?![\w.:,-])", lambda match: str(int(match[0]) * 2 + 1)),
    (r"\b(Mon|Tues|Wednes|Thurs)day", "Friday"),
]
MUTATION_RATE = 0.5
DUPLICATION_RATE = 0.5
COPY_COUNTS = (3, 10, 40, 80)


class Example(NamedTuple):
    """One write."""

    source: str
    """The kind of data."""
    group: str
    """The project. Cross-validation keeps a project's writes together."""
    key: str
    flags: set[str]
    candidates: list[tuple[str, dict[str, float], str]]
    """The other key, the features and a description of each candidate."""


class ReplayedStore:
    def __init__(self, source, group, memories=()):
        self.source, self.group, self.values = source, group, {}
        self.index = Index.from_files({}, "english")
        self.store_values({parse_key(key): value for key, value in dict(memories).items()})

    def store_values(self, values):
        self.values |= values
        files = {key_to_path(key): x and render_document(x) for key, x in values.items()}
        self.index.update_files(files, {})

    def apply_write(self, key, value, flags=(), tolerated=(), *, is_creation=False):
        """Store `value`, and return the write's example."""
        old_value = None if is_creation else self.values.get(key)
        self.store_values({key: value})
        statistics = TermStatistics(self.index, LEXICON)
        finder = CandidateFinder(
            statistics, LEXICON, lambda ids: list(self.index.get_records_by_id(ids).values())
        )
        namesakes = self.index.get_records(self.index.list_equivalent_keys(key, ""))
        edits = list(list_edits(*(parse_memory(key, x or "", LEXICON) for x in (old_value, value))))
        candidates = [
            (
                candidate.record.key,
                extract_features(candidate, statistics),
                " | ".join(
                    x.text if x else ""
                    for x in (candidate.edit.old, candidate.edit.new, candidate.claim)
                ),
            )
            for candidate in finder.find_candidates(edits, key, "", namesakes)
            if candidate.record.key in flags or candidate.record.key not in tolerated
        ]
        return Example(self.source, self.group, key, set(flags), candidates)

    def probe_write(self, key, value, flags=(), tolerated=()):
        """Return a write's example, and leave the store as it was."""
        old_value = self.values.get(key)
        example = self.apply_write(key, value, flags, tolerated)
        self.store_values({key: old_value})
        return example


def replay_timeline(source, group, writes):
    store = ReplayedStore(source, group)
    return [store.apply_write(x["key"], x["value"], x["flags"], x["tolerated"]) for x in writes]


def replay_store(source, group, data):
    store = ReplayedStore(source, group, data["memories"])
    return [
        store.probe_write(parse_key(x["key"]), x["value"], x["flags"], x.get("tolerated", ()))
        for x in data["changes"]
    ]


def generate_restatements(source, group, writes):
    """File a sentence again under another key: unchanged, mutated, or as its own real update."""
    generator, store, examples = random.Random(group), ReplayedStore(source, group), []

    def restate(key, value, is_conflict):
        parent, _, leaf = key.rpartition(".")
        number = generator.randrange(200, 300)
        new_key = generator.choice(
            [f"notes.n{number}", f"{parent or 'x'}.r{number}", f"facts.{leaf}"]
        )
        if not store.values.get(new_key):
            examples.append(
                store.probe_write(new_key, value, [key] * is_conflict, store.values.keys() - {key})
            )

    for write in writes:
        key, value = write["key"], write["value"]
        is_sentence = value and "\n" not in value and len(value.split()) > 3 and value[-1] == "."
        if is_sentence and write["flags"] and "\n" not in (store.values.get(key) or "\n"):
            restate(key, value, True)
        store.store_values({key: value})
        if is_sentence and ". " not in value and parse_memory(key, value, LEXICON).prose_claims:
            mutants = [
                x for old, new in MUTATIONS if (x := re.sub(old, new, value, count=1)) != value
            ]
            if mutants and generator.random() < MUTATION_RATE:
                restate(key, generator.choice(mutants), True)
            if generator.random() < MUTATION_RATE / 2:
                restate(key, re.sub(r" (?:a|an|the) ", " ", value, count=1), False)
    return examples


def generate_duplicated_dependants(source, group, writes):
    """Repeat an update with many copies of its candidates, which must not change their labels."""
    generator, store, examples = random.Random(group), ReplayedStore(source, group), []
    for write in writes:
        key, value, flags = write["key"], write["value"], write["flags"]
        if store.values.get(key) and generator.random() < DUPLICATION_RATE:
            example = store.probe_write(key, value, flags, write["tolerated"])
            originals = {x for x, features, _ in example.candidates if features["lead"] < 0}
            copy_count = generator.choice(COPY_COUNTS)
            copies = {f"{x}_{n}": store.values[x] for x in originals for n in range(copy_count)}
            if 0 < len(originals) <= 2:
                store.store_values(copies)
                ignored = store.values.keys() - originals
                examples.append(store.probe_write(key, value, originals & set(flags), ignored))
                store.store_values(dict.fromkeys(copies))
        store.store_values({key: value})
    return examples


def replay_instruction_files(source, group, checkout):
    """The memories of one repository's instruction files, which are taken to agree."""
    paths = sorted(x for x in checkout.rglob("*") if x.is_file() and not x.is_symlink())
    with (
        tempfile.TemporaryDirectory() as directory,
        KnowledgeBase.init(directory, commit="manual", embedder=False) as kb,
    ):
        for path in paths:
            if is_instruction_file(path.relative_to(checkout).as_posix()):
                kb.remember(path.read_text(errors="replace"), allow_secret=True)
        memories = {x.key: x.raw_value or x.value for x in kb.get(full=True).memories}
    store = ReplayedStore(source, group, memories)
    return [store.apply_write(key, value, is_creation=True) for key, value in memories.items()]


def list_jobs(checkouts):
    """Each job is a function that returns examples, and its arguments."""
    jobs = []
    for source in ("timelines/training", "timelines/development", "specifications"):
        for path in sorted((DATA_DIRECTORY / source).glob("*.json")):
            writes = json.loads(path.read_text("utf-8"))["writes"]
            jobs.append((replay_timeline, source, path.stem, writes))
            jobs.append((generate_restatements, "restatements", path.stem, writes))
            jobs.append((generate_duplicated_dependants, "duplicates", path.stem, writes))
    for path in sorted((DATA_DIRECTORY / "stores/training").glob("*.json")):
        jobs.append((replay_store, "stores", path.stem, json.loads(path.read_text("utf-8"))))
    for line in (DATA_DIRECTORY / "scenarios.jsonl").read_text("utf-8").splitlines():
        scenario = json.loads(line)
        jobs.append((replay_timeline, "scenarios", scenario["name"], scenario["writes"]))
        jobs.append(
            (generate_duplicated_dependants, "duplicates", scenario["name"], scenario["writes"])
        )
    jobs += [(replay_instruction_files, "instruction files", x.name, x) for x in checkouts]
    return jobs


def run_job(job):
    return job[0](*job[1:])
