"""Parsing of the context of a number: its unit, range, counted noun and period."""

import math
from typing import Any

from keybook.check.values.numbers import SCALES, parse_number
from keybook.check.values.scanner import (
    FIRST_UNSPACED_CHARACTER,
    compile_lazily,
    get_word_at,
    get_word_before,
    look_up_word,
    make_word_set,
    skip_separator,
)
from keybook.check.values.types import Range, Rate, Value, get_bounds, round_float, scale_amount
from keybook.check.values.units import (
    DAY,
    MONTH,
    YEAR,
    Unit,
    convert_to_base_unit,
    load_name_tables,
)
from keybook.text.tokenizer import load_stop_words

FREQUENCY_ADVERBS = {
    "hourly": 3600.0,
    "daily": DAY,
    "nightly": DAY,
    "weekly": 7 * DAY,
    "monthly": MONTH,
}
FREQUENCY_ADVERBS |= {"fortnightly": 14 * DAY, "biweekly": 14 * DAY, "quarterly": 3 * MONTH}
FREQUENCY_ADVERBS |= {"yearly": YEAR, "annually": YEAR, "annual": YEAR}
REPETITION_WORDS = {"once": 1.0, "twice": 2.0, "thrice": 3.0}
NOT_NOUNS = make_word_set(
    "per each every of at on in to by for and or is are was a an the than only"
)
_DOLLARS = {"us": "USD", "a": "AUD", "au": "AUD", "c": "CAD", "ca": "CAD", "r": "BRL"}
_DOLLARS |= {"nz": "NZD", "hk": "HKD", "s": "SGD"}
_EVERY = make_word_set("per a an each every pro par por в")
_DURATION_CONTEXT_WORDS = make_word_set(
    "timeout ttl interval every after expires expiry lasts delay wait cache for"
)
_CHANGE_VERB = compile_lazily(
    r"(?:chang|rais|increas|decreas|reduc|lower|bump|mov|upgrad|switch|went|grew|cut)"
)
_RANGE_SEPARATOR = compile_lazily(
    r" ?(?:-|~|\.\.) ?| (?:to|through|thru|until|till|bis|(and)) |[到至]"
)
_DECADE = compile_lazily(r"19[0-9]0s|20[1-9]0s")
_COUNTED_PHRASE = compile_lazily(r"[a-z]{1,20}(?: [a-z]{1,20}){0,2}?(?= per |/)")


def find_range_continuation(text: str, start: int, end: int) -> int:
    """Return the offset of a range's upper end if `text[start:end]` is its lower end, or 0."""
    match = _RANGE_SEPARATOR().match(text, end)
    if not match or (match[1] and get_word_before(text, start) != "between"):
        return 0
    # "Raised from 5 to 10" gives an old value and a new one.
    if match[0] == " to " and _CHANGE_VERB().search(text, max(0, start - 48), start):
        return 0
    return match.end()


def parse_duration_unit(text: str, offset: int) -> tuple[float, int] | None:
    """Return (seconds, end offset) for the duration unit at `offset`."""
    entry = look_up_word(load_name_tables().units, text, offset)
    return (entry[0][1], entry[1]) if entry and entry[0][0] == "duration" else None


def parse_period(text: str, end: int) -> tuple[float, int] | None:
    """Return (seconds, end offset) for a "per minute", "/s" or "daily" that follows `end`."""
    offset = skip_separator(text, end)
    word = "/" if text.startswith("/", offset) else get_word_at(text, offset)
    if word in FREQUENCY_ADVERBS and get_word_at(text, offset + len(word) + 1) in NOT_NOUNS | {""}:
        return FREQUENCY_ADVERBS[word], offset + len(word)
    if word != "/" and word not in _EVERY:
        return None
    offset = skip_separator(text, offset + len(word))
    count = 1.0
    if (
        word in ("per", "/")
        and not parse_duration_unit(text, offset)
        and (parsed := parse_number(text, offset))
    ):
        count, offset = parsed[0], skip_separator(text, parsed[1], " -")
    unit = parse_duration_unit(text, offset)
    return (count * unit[0], unit[1]) if unit and count else None


def parse_recurrence(text: str, offset: int, times: Any, end: int) -> Value | None:
    """Return the interval of `times` occurrences per period: "twice daily" is 12 hours."""
    period = parse_period(text, end)
    low, high = get_bounds(times)
    if not period or low <= 0:
        return None
    intervals = [convert_to_base_unit(1 / count, ("duration", period[0])) for count in (high, low)]
    return Value("duration", intervals[0] if low == high else Range(*intervals), offset, period[1])


def _parse_currency_prefix(text: str, offset: int) -> tuple[Unit, int] | None:
    """Return (unit, start offset) for a currency symbol or code before `offset`."""
    end = offset - (text[offset - 1 : offset] == " ")
    for start in (end - 1, end - 3):
        unit = load_name_tables().units.get(text[start:end]) if start >= 0 else None
        if unit and unit[0].startswith("money") and text[start] < FIRST_UNSPACED_CHARACTER:
            lead = get_word_before(text, start) if text[start - 1 : start].isalpha() else ""
            if text[start] == "$" and lead in _DOLLARS:
                return ("money:" + _DOLLARS[lead], 1.0), start - len(lead)
            if not lead or end - start == 1 or text[start - 1] >= FIRST_UNSPACED_CHARACTER:
                return unit, start
    return None


def _parse_unit(text: str, original: str, offset: int, end: int) -> tuple[Unit, int] | None:
    """Return (unit, end offset) for the unit after the number from `offset` to `end`."""
    start = skip_separator(text, end, " -")
    word = get_word_at(text, start)
    stop = start + len(word)
    if word == "m":
        if original[start] == "M":
            return ("number", 1e6), stop
        if "cpu" in text[max(0, offset - 24) : stop + 4]:
            return ("number", 0.001), stop  # Millicores.
        is_duration = start == end or get_word_before(text, offset) in _DURATION_CONTEXT_WORDS
        return ("duration", 60.0) if is_duration else ("length", 1.0), stop
    if word in ("business", "working", "calendar", "full", "more", "consecutive"):
        start = skip_separator(text, stop)
    elif word == "per" and text.startswith(" cent", stop):
        return ("percent", 1.0), stop + 5
    elif word in ("degree", "degrees", "deg"):
        scale = get_word_at(text, stop + 1)
        if scale in ("c", "f", "celsius", "fahrenheit"):
            return ("fahrenheit" if scale[0] == "f" else "temperature", 1.0), stop + 1 + len(scale)
    elif original[start:stop] in ("C", "F"):
        return ("fahrenheit" if word == "f" else "temperature", 1.0), stop
    elif original[start:stop] in ("D", "G", "W") or _DECADE().fullmatch(text, offset, stop):
        return None
    elif original[start:stop] == "B" and start == end and _parse_currency_prefix(text, offset):
        return ("number", 1e9), stop
    elif original[start : stop + 2] in ("Kb/s", "Mb/s", "Gb/s"):
        return load_name_tables().units[word + "ps"], stop + 2
    return look_up_word(load_name_tables().units, text, start)


def _add_duration_parts(text: str, seconds: float, size: float, end: int) -> tuple[float, int]:
    """Return (total seconds, end offset), adding smaller parts such as the "30m" of "1h30m"."""
    while True:
        if text.startswith(" and a half", end):
            return seconds + size / 2, end + 11
        if text.startswith("半", end):
            return seconds + size / 2, end + 1
        offset = end + 5 if text.startswith(" and ", end) else skip_separator(text, end)
        if not (number := parse_number(text, offset)):
            return seconds, end
        start = skip_separator(text, number[1])
        unit = (
            (60.0, start + 1)
            if get_word_at(text, start) == "m"
            else parse_duration_unit(text, start)
        )
        if not unit and size == 3600 and offset == end and number[1] == offset + 2:
            unit = 60.0, number[1]
        if not unit or unit[0] >= size or number[0] * unit[0] >= size:
            return seconds, end
        seconds, size, end = seconds + number[0] * unit[0], unit[0], unit[1]


def parse_quantity(text: str, original: str, offset: int, number: float, end: int) -> Value:
    """Parse the range, unit and period of `number`, which spans `offset` to `end`."""
    amount: Any = number
    currency = _parse_currency_prefix(text, offset)
    if text.startswith(" and a half", end):
        amount, end = number + 0.5, end + 11
    elif text.startswith("个半", end):
        amount, end = number + 0.5, end + 2
    elif text[offset : end + 3] in ("1/2 ", "1/4 ", "3/4 "):
        amount, end = number / int(text[end + 1]), end + 2
    elif text.startswith("+", end) and not text[end + 1 : end + 2].isdecimal():
        amount, end = Range(number, math.inf), end + 1
    elif (start := find_range_continuation(text, offset, end)) and (
        last := parse_number(text, skip_separator(text, start, "$€£¥₹"))
    ):
        scale = 1000 if text[last[1] - 1] == "k" else SCALES.get(get_word_before(text, last[1]), 1)
        if number < last[0]:
            first = number * scale if number * scale < last[0] else number
            amount, end = Range(first, last[0]), last[1]
    parsed_unit = _parse_unit(text, original, offset, end)
    if parsed_unit and parsed_unit[0][0] == "number":
        amount, end = scale_amount(amount, parsed_unit[0][1]), parsed_unit[1]
        parsed_unit = _parse_unit(text, original, offset, end)
    if currency:
        if get_word_at(text, end) == "m":
            amount, end = scale_amount(amount, 1e6), end + 1
        if not (parsed_unit and parsed_unit[0][0].startswith("money")):
            parsed_unit = currency[0], end
        offset = currency[1]
    if not parsed_unit:
        return _parse_count(text, offset, amount, end)
    (kind, size), end = parsed_unit
    if kind == "duration" and not isinstance(amount, Range):
        seconds, stop = _add_duration_parts(text, amount * size, size, end)
        amount, end = (amount if stop == end else seconds / size), stop
    amount = convert_to_base_unit(amount, (kind, size))
    if kind == "rate":
        return Value(kind, Rate(amount, 1.0), offset, end)
    if period := parse_period(text, end):
        end = period[1]
        if kind == "size" and period[0] == 1:
            kind, amount = "bitrate", scale_amount(amount, 8)
        elif kind != "bitrate":
            amount = Rate(amount, period[0])
    return Value("temperature" if kind == "fahrenheit" else kind, amount, offset, end)


def _parse_count(text: str, offset: int, amount: Any, end: int) -> Value:
    """Return `amount`, which has no unit, as a count of the next noun or as a rate."""
    start = skip_separator(text, end, " -")
    word = get_word_at(text, start)
    stop = start + len(word)
    if word in ("times", "time", "x"):
        return parse_recurrence(text, offset, amount, stop) or Value(
            "number", amount, offset, stop, "times"
        )
    noun = word if start > end and word not in NOT_NOUNS and word not in load_stop_words() else ""
    period = parse_period(text, end) or (parse_period(text, stop) if word else None)
    if not period and (phrase := _COUNTED_PHRASE().match(text, start)):
        period = parse_period(text, phrase.end())
    if period:
        return Value(
            "rate",
            Rate(amount, round_float(period[0])),
            offset,
            period[1],
            "" if noun in FREQUENCY_ADVERBS else noun,
        )
    return Value("number", amount, offset, end, noun)
