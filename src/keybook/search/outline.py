"""The outline of a subtree within a token budget, expanded breadth-first."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from keybook.model.token_count import count_tokens

INDENT = "  "


class OutlineRow(NamedTuple):
    """One line of an outline. `name` is the key relative to the parent row."""

    depth: int
    key: str
    """Empty for the row that counts the siblings which did not fit."""
    name: str
    text: str | None
    """A short value or a long one's summary; None where no memory is shown."""
    folded: int
    """How many memories at or below this row are not shown."""

    def format_parts(self) -> tuple[str, str, str]:
        """Return the row's name, text and hidden-count suffix, which concatenate to its line."""
        text = "" if self.text is None else f": {self.text}"
        return self.name, text, f" (+{self.folded})" if self.folded else ""

    def estimate_tokens(self) -> int:
        return count_tokens(INDENT * self.depth + "".join(self.format_parts()) + "\n")


class _Node:
    """A subtree with its sorted `keys`. Its children are built only if it may be expanded."""

    def __init__(self, key: str, name: str, depth: int, keys: list[str]) -> None:
        self.key, self.name, self.depth, self.keys = key, name, depth, keys
        self.is_memory = keys[0] == key
        self.shows_text = self.is_memory
        self.visible_children: list[_Node] = []

    def build_children(self) -> list["_Node"]:
        start = len(self.key) + 1 if self.key else 0
        groups: dict[str, list[str]] = {}
        for key in self.keys[self.is_memory :]:
            groups.setdefault(key[start:].partition(".")[0], []).append(key)
        return [self._build_child(start, keys) for keys in groups.values()]

    def _build_child(self, start: int, keys: list[str]) -> "_Node":
        """Return a node at the longest key prefix that all the sorted `keys` share."""
        # Collapse a chain of single-child segments into one row.
        shared = []
        for first, last in zip(keys[0].split("."), keys[-1].split("."), strict=False):
            if first != last:
                break
            shared.append(first)
        key = ".".join(shared)
        return _Node(key, key[start:], self.depth + 1, keys)

    def build_row(self, summaries: Mapping[str, str]) -> OutlineRow:
        hidden_count = (self.is_memory and not self.shows_text) + (
            0 if self.visible_children else self.descendant_count
        )
        text = summaries[self.key] if self.shows_text else None
        return OutlineRow(
            self.depth, self.key, self.name, text, hidden_count if self.descendant_count else 0
        )

    @property
    def descendant_count(self) -> int:
        return len(self.keys) - self.is_memory

    def build_remainder_row(self) -> OutlineRow:
        """Return the "…" row that counts the memories under children that are not visible."""
        hidden_count = self.descendant_count - sum(
            len(child.keys) for child in self.visible_children
        )
        return OutlineRow(self.depth + 1, "", "…", None, hidden_count)

    def iterate_rows(self, summaries: Mapping[str, str]) -> Iterator[OutlineRow]:
        """Yield the rows of visible descendants and remainder rows, but not this node's row."""
        for child in self.visible_children:
            yield child.build_row(summaries)
            yield from child.iterate_rows(summaries)
        if self.visible_children and (remainder := self.build_remainder_row()).folded:
            yield remainder


def build_outline(
    summaries: Mapping[str, str],
    parent_key: str,
    budget: int | None,
    archived: Collection[str] = (),
) -> list[OutlineRow]:
    """Return the rows for `summaries`, whose keys are under `parent_key`, in `budget` tokens.

    The `archived` keys follow the tree as a flat list, with at most a quarter of `budget`.
    """
    archived_summaries = {key: summaries[key] for key in sorted(archived) if key in summaries}
    if not archived_summaries:
        return _build_tree(summaries, parent_key, budget)
    live_summaries = {key: text for key, text in summaries.items() if key not in archived_summaries}
    rows = _list_archived(
        archived_summaries, parent_key, budget // 4 if budget and live_summaries else budget
    )
    remaining = budget and budget - sum(row.estimate_tokens() for row in rows)
    return _build_tree(live_summaries, parent_key, remaining) + rows


def _list_archived(
    summaries: Mapping[str, str], parent_key: str, budget: int | None
) -> list[OutlineRow]:
    """Return the rows of `summaries` that fit `budget`, then a row that counts any others."""
    count_row = OutlineRow(0, "", "… archived", None, len(summaries))
    remaining = float("inf") if budget is None else budget - count_row.estimate_tokens()
    rows: list[OutlineRow] = []
    for key, text in summaries.items():
        row = OutlineRow(0, key, key.removeprefix(f"{parent_key}."), text, 0)
        if (remaining := remaining - row.estimate_tokens()) < 0:
            return [*rows, count_row._replace(folded=len(summaries) - len(rows))]
        rows.append(row)
    return rows


def _build_tree(
    summaries: Mapping[str, str], parent_key: str, budget: int | None
) -> list[OutlineRow]:
    """Return the tree's rows in depth-first order, collapsing subtrees to fit `budget`."""
    if not summaries:
        return []
    root = _Node(parent_key, "", -1, sorted(summaries, key=lambda key: key.split(".")))
    remaining = float("inf") if budget is None else budget
    level, collapsed = [root], []
    while level:
        expandable = [(node, node.build_children()) for node in level if node.descendant_count]
        by_token_count = [
            (_count_row_tokens(children, summaries, remaining), node, children)
            for node, children in expandable
        ]
        level = []
        # Expand small subtrees first, so that one wide subtree does not use the whole budget.
        for token_count, node, children in sorted(by_token_count, key=lambda option: option[0]):
            if token_count <= remaining:
                remaining -= token_count
                node.visible_children = children
                level += children
            else:
                collapsed.append((node, children))
    for index, (node, children) in enumerate(collapsed[:4]):
        remaining -= _expand_partially(
            node, children, summaries, remaining / min(len(collapsed) - index, 4 - index)
        )
    return list(root.iterate_rows(summaries))


def _count_row_tokens(children: list[_Node], summaries: Mapping[str, str], limit: float) -> float:
    """Return the token count of the rows of `children`, or infinity if it exceeds `limit`."""
    total = 0
    for child in children:
        total += child.build_row(summaries).estimate_tokens()
        if total > limit:
            return float("inf")
    return total


def _expand_partially(
    node: _Node, children: list[_Node], summaries: Mapping[str, str], budget: float
) -> float:
    """Show as much of `children` as fits `budget`, and return the number of tokens used.

    All names are shown if they fit, with as many texts as fit; otherwise only the largest subtrees.
    """
    for child in children:
        child.shows_text = False
    used_tokens = _count_row_tokens(children, summaries, budget)
    if used_tokens <= budget:
        node.visible_children = children
        for child in children:
            before = child.build_row(summaries).estimate_tokens()
            child.shows_text = child.is_memory
            extra = child.build_row(summaries).estimate_tokens() - before
            child.shows_text &= used_tokens + extra <= budget
            used_tokens += extra * child.shows_text
        return used_tokens
    used_tokens = node.build_remainder_row().estimate_tokens()
    for child in sorted(children, key=lambda child: -child.descendant_count):
        child.shows_text = child.is_memory
        if used_tokens + (token_count := child.build_row(summaries).estimate_tokens()) > budget:
            break
        used_tokens += token_count
        node.visible_children.append(child)
    node.visible_children.sort(key=lambda child: child.key)
    return used_tokens if node.visible_children else 0
