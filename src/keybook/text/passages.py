"""Splitting of long values into passages, for embeddings."""


def split_passages(value: str, max_length: int) -> list[str]:
    """Split `value` into passages of at most `max_length`, at line, sentence or word ends."""
    passages, start = [], 0
    while len(value) - start > max_length:
        end = start + max_length
        separator_indexes = (
            value.rfind(separator, start + max_length // 3, end)
            for separator in ("\n", ". ", "。", " ")
        )
        split_index = next((index + 1 for index in separator_indexes if index > 0), end)
        passages.append(value[start:split_index].strip())
        start = split_index
    return [passage for passage in (*passages, value[start:].strip()) if passage]
