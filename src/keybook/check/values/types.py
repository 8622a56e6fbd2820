"""The types of values and amounts, and their comparison."""

import math
from typing import Any, NamedTuple


class Value(NamedTuple):
    """A parsed value, its offsets in the text, and the `noun` that it counts, if any."""

    kind: str
    amount: Any  # A float in the base unit, a frozenset of interpretations, or a type below.
    start: int
    end: int
    noun: str = ""


class Approximation(NamedTuple):
    """An amount without an exact size, such as a month."""

    low: float
    high: float


class Range(NamedTuple):
    """An explicit range. For hours and weekdays, which wrap around, `first` may exceed `last`."""

    first: Any
    last: Any


class Rate(NamedTuple):
    """An `amount` per `seconds`."""

    amount: Any
    seconds: float


class TimeOfDay(NamedTuple):
    seconds: Any
    zone: str


class Version(NamedTuple):
    parts: tuple[int, ...]
    or_later: bool = False


class DecimalLiteral(float):
    """A decimal that keeps its digits, since as versions 3.10 and 3.1 differ."""

    parts: tuple[int, ...]


def round_float(number: float) -> float:
    """Round away binary floating-point error, so that equal amounts have equal hashes."""
    return float(number) if number % 1 == 0 else float(f"{number:.12g}")


def get_bounds(amount: Any) -> tuple[float, float]:
    """Return the lowest and the highest number that `amount` can mean."""
    if isinstance(amount, Range):
        return get_bounds(amount.first)[0], get_bounds(amount.last)[1]
    if isinstance(amount, frozenset | Approximation):
        return min(amount), max(amount)
    return amount, amount


def are_amounts_equal(one: Any, other: Any, tolerance: float = 1e-11) -> bool:
    """Return whether the amounts overlap, within the relative `tolerance`."""
    if isinstance(one, frozenset):
        return any(are_amounts_equal(interpretation, other, tolerance) for interpretation in one)
    if isinstance(other, frozenset):
        return are_amounts_equal(other, one, tolerance)
    if isinstance(one, Rate) and isinstance(other, Rate) and one.seconds != other.seconds:
        # A month is not a whole number of days or weeks.
        tolerance = 0.02 if max(one.seconds, other.seconds) > 2e6 else tolerance
        return are_amounts_equal(
            scale_amount(one.amount, other.seconds / one.seconds), other.amount, tolerance
        )
    if isinstance(one, Rate):
        return are_amounts_equal(one.amount, other, tolerance)
    if isinstance(other, Rate):
        return are_amounts_equal(one, other.amount, tolerance)
    if isinstance(one, Range) and isinstance(other, Range):
        return are_amounts_equal(one.first, other.first, tolerance) and are_amounts_equal(
            one.last, other.last, tolerance
        )
    (low, high), (start, end) = get_bounds(one), get_bounds(other)
    if low > high or start > end:
        return end >= low or start <= high
    inner, outer = max(low, start), min(high, end)
    return inner <= outer or math.isclose(inner, outer, rel_tol=tolerance)


def scale_amount(amount: Any, factor: float) -> Any:
    if isinstance(amount, frozenset):
        return frozenset(scale_amount(interpretation, factor) for interpretation in amount)
    if isinstance(amount, Range | Approximation):
        return type(amount)(scale_amount(amount[0], factor), scale_amount(amount[1], factor))
    return round_float(amount * factor)


def have_equal_value(values: list[Value], others: list[Value]) -> bool:
    """Return whether one of `values` is compatible with one of `others`."""
    return any(are_values_compatible(value, other) for value in values for other in others)


def are_values_compatible(one: Value, other: Value) -> bool | None:
    """Return whether both values can be true, or None if they are not comparable."""
    if one.kind > other.kind:
        one, other = other, one
    kinds, a, b = (one.kind, other.kind), one.amount, other.amount
    if kinds in (("number", "version"), ("version", "version")):
        return _are_versions_compatible(a, b)
    if kinds == ("date", "year"):
        years = [year for year, _, _ in a if year]
        return any(are_amounts_equal(year, b) for year in years) if years else None
    if kinds == ("number", "year"):
        return are_amounts_equal(a, b) if get_bounds(a)[0] >= 1000 else None
    if one.kind != other.kind:
        return None
    if one.kind == "date":
        return any(
            all(x == y or not x or not y for x, y in zip(first, second, strict=True))
            for first in a
            for second in b
        )
    if one.kind == "time":
        return (
            None
            if a.zone and b.zone and a.zone != b.zone
            else are_amounts_equal(a.seconds, b.seconds)
        )
    if one.kind == "address":
        return bool(a == b)
    if one.kind == "temperature" and isinstance(a, float) and isinstance(b, float):
        # Conversions from Fahrenheit are quoted to the nearest degree.
        return abs(a - b) <= (0.3 if round(a, 2) != a or round(b, 2) != b else 0)
    # Conversions between metric and imperial units are quoted rounded.
    is_converted = one.kind in ("mass", "length") and any(
        float(f"{get_bounds(x.amount if isinstance(x, Rate) else x)[0]:.4g}") != x for x in (a, b)
    )
    return are_amounts_equal(a, b, 0.01) if is_converted else are_amounts_equal(a, b)


def _to_version(amount: Any) -> Version:
    if isinstance(amount, Version):
        return amount
    if isinstance(amount, DecimalLiteral):
        return Version(amount.parts)
    return Version(tuple(map(int, f"{amount:f}".rstrip("0").rstrip(".").split("."))))


def _are_versions_compatible(one: Any, other: Version) -> bool:
    """Return whether the versions match on their common parts, honoring "or later"."""
    if isinstance(one, Range):
        if one.last == math.inf:
            return _are_versions_compatible(Version(_to_version(one.first).parts, True), other)
        low, high = _to_version(one.first).parts, _to_version(one.last).parts
        return low[: len(other.parts)] <= other.parts and other.parts[: len(high)] <= high
    first = _to_version(one)
    shared = min(len(first.parts), len(other.parts))
    a, b = first.parts[:shared], other.parts[:shared]
    if first.or_later != other.or_later:
        return a <= b if first.or_later else b <= a
    return a == b
