"""Parsing of dates, times of day and weekdays."""

from typing import Any

from keybook.check.values.numbers import CJK_NUMERALS, parse_number
from keybook.check.values.scanner import (
    compile_lazily,
    get_word_at,
    get_word_before,
    look_up_word,
    make_word_set,
    skip_separator,
)
from keybook.check.values.types import Range, TimeOfDay, Value
from keybook.check.values.units import load_name_tables

# These are also ordinary words or names, so they need a capital letter and a date context.
_AMBIGUOUS_NAMES = make_word_set("may march mar mars august jan dec sep sun sat wed mon mai maj")
_BEFORE_DATE = make_word_set(
    "in on by of since until till from to through every each and or before"
)
_ZONES = {zone: zone for zone in make_word_set("utc ist jst kst sgt msk aest bst")}
_ZONES |= {"gmt": "utc", "z": "utc", "cet": "cet", "cest": "cet", "eet": "eet", "eest": "eet"}
for _zone in ("eastern", "central", "mountain", "pacific"):
    _ZONES |= dict.fromkeys((_zone, *(_zone[0] + end for end in ("t", "st", "dt"))), _zone)
_CJK_MERIDIEMS = dict.fromkeys(("午前", "上午", "早上", "凌晨", "오전"), "a")
_CJK_MERIDIEMS |= dict.fromkeys(("午後", "下午", "晚上", "오후"), "p")
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
TIME_WORDS = frozenset(_NAMED_HOURS) | {"weekdays", "weekends"}

_NUMERIC_DATE = compile_lazily(r"(\d{1,4})([-/.])(\d\d?)(?:\2(\d{1,4}))?(?![-/.]?\d)")
_CJK_DATE = compile_lazily(r"(?:(\d{4}) ?[年년] ?)?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일])?")
_TO_MONTH = compile_lazily(r"(?:st|nd|rd|th|er|\.)?(?: of | de |[ -])?")
_DAY = compile_lazily(r"\.? (?:the )?(\d\d?)(?:st|nd|rd|th)?(?![\w%]|[:.,]\d)")
_YEAR = compile_lazily(r"\.?(?:,? | de | of |-)((?:19|2[01])\d\d)(?!\d)")
_MINUTES = compile_lazily(
    r":([0-5]\d)(?::([0-5]\d)(?:\.\d{1,9})?)?(?!\d)|\.([0-5]\d)(?= ?[ap]m| uhr)"
)
_MERIDIEM = compile_lazily(
    r" ?([ap])(?:m\b|\.m\b\.?)| in the (morning|afternoon|evening)| at (night)| (o'clock|uhr)"
)
_PAST_OR_TO = compile_lazily(r"(?: minutes)?[ -](past|to)[ -]")
_OFFSET = compile_lazily(r"[+-]\d\d?(?::?\d\d)?(?!\d)")


def _make_date(start: int, end: int, *interpretations: tuple[int, int, int]) -> Value | None:
    """Return a date with the valid (year, month, day) `interpretations`; 0 means unspecified."""
    valid = frozenset(date for date in interpretations if 1 <= date[1] <= 12 and date[2] <= 31)
    return Value("date", valid, start, end) if valid else None


def parse_numeric_date(text: str, offset: int) -> Value | None:
    """Parse a date such as 2024-03-05. An ambiguous day and month order keeps both."""
    if not text.isascii() and (match := _CJK_DATE().match(text, offset)):
        year, month, day = map(int, match.groups("0"))
        return _make_date(offset, match.end(), (year, month, day))
    if not (match := _NUMERIC_DATE().match(text, offset)):
        return None
    first, separator, second, third = match.groups("")
    a, b, c = int(first), int(second), int(third or 0)
    if 1900 <= a < 2200 and (separator != "." or len(second) == len(third) == 2):
        return _make_date(offset, match.end(), (a, b, c))
    if 1900 <= c < 2200 or (separator == "/" and len(third) == 2):
        year = c if c > 99 else 2000 + c
        return _make_date(offset, match.end(), (year, b, a), (year, a, b))
    return None


def _parse_optional_year(text: str, start: int, end: int, month: int, day: int) -> Value | None:
    """Return the date `month`, `day`, extended by a year if one follows `end`."""
    year = _YEAR().match(text, end)
    return _make_date(start, year.end() if year else end, (int(year[1]) if year else 0, month, day))


def parse_day_first_date(text: str, original: str, offset: int, day: int, end: int) -> Value | None:
    """Parse a date such as "5 March 2024", whose `day` spans `offset` to `end`."""
    gap = _TO_MONTH().match(text, end)
    start = gap.end() if gap else end
    if not (month := look_up_word(load_name_tables().months, text, start)):
        return None
    if original[start : month[1]] == "may" and not _YEAR().match(text, month[1]):
        return None
    return _parse_optional_year(text, offset, month[1], month[0], day)


def parse_calendar_name(text: str, original: str, offset: int) -> Value | None:
    """Parse a value that starts with the name of a month, a weekday or an hour."""
    word = get_word_at(text, offset)
    end = offset + len(word)
    if word in _NAMED_HOURS:
        return _make_time(text, offset, end, _NAMED_HOURS[word] * 3600.0)
    if word in TIME_WORDS:
        return Value("weekday", Range(0, 4) if word == "weekdays" else Range(5, 6), offset, end)
    if text.startswith("-feira", end) and word + "-feira" in load_name_tables().weekdays:
        return Value("weekday", load_name_tables().weekdays[word + "-feira"], offset, end + 6)
    is_ambiguous, is_capitalized = word in _AMBIGUOUS_NAMES, original[offset].isupper()
    follows_preposition = get_word_before(text, offset) in _BEFORE_DATE
    if weekday := look_up_word(load_name_tables().weekdays, text, offset):
        is_in_range = "-" in (text[offset - 1 : offset], text[end : end + 1])
        if is_ambiguous and not (
            is_capitalized and (follows_preposition or is_in_range or word in ("mon", "wed"))
        ):
            return None
        return Value("weekday", weekday[0], offset, weekday[1])
    if word not in load_name_tables().months:
        return None
    month = load_name_tables().months[word]
    day = _DAY().match(text, end)
    if (
        day
        and (is_capitalized or word != "may")
        and not look_up_word(load_name_tables().units, text, day.end() + 1)
    ):
        return _parse_optional_year(text, offset, day.end(), month, int(day[1]))
    date = _parse_optional_year(text, offset, end, month, 0)
    return (
        date
        if date and (date.end > end or not is_ambiguous or (is_capitalized and follows_preposition))
        else None
    )


def _make_time(text: str, start: int, end: int, seconds: Any) -> Value:
    """Return the time `seconds` after midnight, with the time zone that follows `end`, if any."""
    zone = ""
    if match := look_up_word(_ZONES, text, skip_separator(text, end)):
        zone, end = match
    in_timestamp = text[start - 1 : start] == "t"
    if (zone == "utc" or in_timestamp) and (offset := _OFFSET().match(text, end)):
        digits = offset[0][1:].replace(":", "").removesuffix("00").lstrip("0")
        zone, end = "utc" + (offset[0][0] + digits if digits else ""), offset.end()
    return Value("time", TimeOfDay(seconds, zone), start, end)


def _to_seconds_of_day(hour: float, seconds: float, meridiem: str) -> Any:
    """Return the seconds after midnight.

    `meridiem` is "a", "p", "?" for both interpretations, or "" for a 24-hour clock.
    """
    if not meridiem or hour > 12:
        return (hour * 3600 + seconds) % 86400
    interpretations = [((hour % 12 + shift) * 3600 + seconds) % 86400 for shift in (0, 12)]
    return frozenset(interpretations) if meridiem == "?" else interpretations["ap".index(meridiem)]


def _parse_meridiem(text: str, end: int) -> tuple[str, int] | None:
    """Return (meridiem, end offset) for an "am", "in the evening" or "o'clock" at `end`."""
    if not (match := _MERIDIEM().match(text, end)):
        return None
    if match[4] == "o'clock":
        return _parse_meridiem(text, match.end()) or ("?", match.end())
    return match[1] or ("" if match[4] else "a" if match[2] == "morning" else "p"), match.end()


def parse_time_of_day(text: str, offset: int, hour: float, end: int) -> Value | None:
    """Parse the rest of a time whose `hour` spans `offset` to `end`."""
    if hour > 24:
        return None
    separator = text[end : end + 1]
    if (
        separator
        and separator in "時时点點시"
        and text[end + 1 : end + 2] not in ("間", "间", "간")
    ):
        start = skip_separator(text, end + 1)
        minutes, end = 0.0, end + 1
        if text[start : start + 1] in ("半", "반"):
            minutes, end = 30, start + 1
        elif (more := parse_number(text, start)) and text[more[1] : more[1] + 1] in ("分", "분"):
            minutes, end = more[0], more[1] + 1
        lead = offset - 2 - (text[offset - 1 : offset] == " ")
        part = _CJK_MERIDIEMS.get(text[max(lead, 0) : lead + 2], "")
        if not part and text[offset] in CJK_NUMERALS and hour == 1:
            return None  # 一点 and 一時 mostly mean "a little" and "temporary".
        return _make_time(
            text, lead if part else offset, end, _to_seconds_of_day(hour, minutes * 60, part)
        )
    seconds, stop = 0, end
    if separator in (":", ".") and (match := _MINUTES().match(text, end)):
        seconds, stop = int(match[1] or match[3]) * 60 + int(match[2] or 0), match.end()
    if meridiem := _parse_meridiem(text, stop):
        return _make_time(text, offset, meridiem[1], _to_seconds_of_day(hour, seconds, meridiem[0]))
    return (
        _make_time(text, offset, stop, _to_seconds_of_day(hour, seconds, ""))
        if stop > end
        else None
    )


def parse_relative_time(text: str, offset: int, minutes: float, end: int) -> Value | None:
    """Parse "half past eight" or "quarter to nine", whose `minutes` end at `end`."""
    match = _PAST_OR_TO().match(text, end)
    # "Five to ten" is a range.
    if not match or (match[1] == "to" and not text.endswith("quarter", 0, end)):
        return None
    hour = parse_number(text, match.end())
    if not hour or hour[0] > 12:
        return None
    meridiem, end = _parse_meridiem(text, hour[1]) or ("?", hour[1])
    seconds = minutes * (60 if match[1] == "past" else -60)
    return _make_time(text, offset, end, _to_seconds_of_day(hour[0], seconds, meridiem))
