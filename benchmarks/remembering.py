"""Measure how much of each document is retained after remembering all into one store.

python -m benchmarks.remembering DIRECTORY [--outline]
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from keybook import KnowledgeBase

MIN_RETAINED_FRACTION = 0.97
NOT_STORED = re.compile(r"\A---\n(?s:.*?)\n---$|<!--(?s:.*?)-->|^# .*", re.MULTILINE)
"""Front matter, comments and titles, which are not part of any value."""


def get_distinct_words(text):
    """Avoid kb's tokenizer, which would hide words that `remember` also drops."""
    return set(re.findall(r"[^\W_]+", text.lower()))


def measure_retention(paths, as_files):
    """Return the retained word fraction per path, all keys, and the keys a second pass wrote."""
    texts = {path: path.read_text(encoding="utf-8-sig") for path in paths}
    with tempfile.TemporaryDirectory() as directory:
        kb = KnowledgeBase.init(directory)

        def remember_all():
            return [
                write.key
                for path, text in texts.items()
                for write in kb.remember(text, file=str(path) if as_files else None).writes
                if write.action != "unchanged"
            ]

        remember_all()
        memories = kb.get(full=True).memories
        rewritten = remember_all()
    stored_words = get_distinct_words(
        " ".join(f"{memory.key} {memory.value}" for memory in memories)
    )
    expected_words = {
        path: get_distinct_words(NOT_STORED.sub("", text)) for path, text in texts.items()
    }
    fractions = {
        path: len(words & stored_words) / len(words)
        for path, words in expected_words.items()
        if words
    }
    return fractions, [memory.key for memory in memories], rewritten


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a directory of markdown documents")
    parser.add_argument("--outline", action="store_true", help="print every key")
    options = parser.parse_args()
    paths = sorted(options.directory.resolve().rglob("*.md"))
    if not paths:
        parser.error(f"{options.directory} has no .md files")
    passed = True
    for input_kind, as_files in (("text", False), ("files", True)):
        fractions, keys, rewritten = measure_retention(paths, as_files)
        worst = min(fractions, key=fractions.get)
        print(
            f"as {input_kind}: {len(fractions)} documents, {len(keys)} keys, "
            f"mean {sum(fractions.values()) / len(fractions):.1%}, "
            f"worst {fractions[worst]:.1%} ({worst.name}), "
            f"{len(rewritten)} changed by a second pass"
        )
        passed &= fractions[worst] >= MIN_RETAINED_FRACTION
    if options.outline:
        print("\n".join(keys))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
