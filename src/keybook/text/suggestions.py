"""Suggestions for mistyped keys."""

from collections.abc import Collection


def find_similar_keys(key: str, keys: Collection[str], limit: int = 3) -> list[str]:
    """Return up to `limit` of `keys` or their parents that end with `key` or resemble it."""
    from rapidfuzz import fuzz, process

    parent_keys = {candidate.rpartition(".")[0] for candidate in keys} - {""}
    candidates = sorted({*keys, *parent_keys})
    matches = process.extract(key, candidates, scorer=fuzz.ratio, limit=limit, score_cutoff=70)
    best_matches = [name for name, score, _ in matches if score >= matches[0][1] - 5]
    suffix_matches = [candidate for candidate in candidates if candidate.endswith(f".{key}")]
    return list(dict.fromkeys(suffix_matches + best_matches))[:limit]
