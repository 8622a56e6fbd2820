"""Extraction of the values in a text, so that "15 min" can be compared with "900 s".

In this package `text` is the result of `normalize_text`, `original` is the unmodified text with the
same offsets, and `offset` is where a value starts. Parsers return None if nothing matches.
"""

from functools import cache, lru_cache

from keybook.check.values import dates
from keybook.check.values.numbers import CARDINALS, CJK_NUMERALS, ORDINALS, SCALES, parse_number
from keybook.check.values.quantities import (
    FREQUENCY_ADVERBS,
    NOT_NOUNS,
    REPETITION_WORDS,
    find_range_continuation,
    parse_duration_unit,
    parse_quantity,
    parse_recurrence,
)
from keybook.check.values.scanner import (
    FIRST_UNSPACED_CHARACTER,
    LETTER,
    compile_lazily,
    get_word_at,
    get_word_before,
    make_word_set,
    normalize_text,
    skip_separator,
)
from keybook.check.values.types import (
    DecimalLiteral,
    Range,
    Rate,
    TimeOfDay,
    Value,
    Version,
    get_bounds,
)
from keybook.check.values.units import DAY, Unit, convert_to_base_unit, load_name_tables

_LEADING_WORDS = make_word_set("a an every each half quarter fortnight")
_PRONOUN_AFTER = make_word_set(
    "no the this that which any each every some another new old other last"
)
_PRONOUN_BEFORE = make_word_set(
    "can may must should might could would will has another who that off"
)
_STANDARD_PREFIXES = make_word_set("sha iso rfc utf aes ieee cve pep ecma")
_VERSION_WORDS = make_word_set("version ver ver. v. release versión версия")
_MEASUREMENT_WORDS = make_word_set(
    "ratio factor multiplier threshold score rate weight temperature average mean scale price "
    "cost load coefficient rating height opacity backoff limit"
)
_BEFORE_YEAR = make_word_set("in since until till from by year during before after copyright ©")
_PARTS_OF_DAY = make_word_set("morning afternoon evening")
_PUNCTUATION_TO_SPACE = bytes(code if chr(code).isalnum() else 32 for code in range(256))

_ASCII_START = compile_lazily(r"[0-9]+|[a-z]+")
_START = compile_lazily(
    f"[0-9]+|{LETTER}+|[{CJK_NUMERALS}]+|[星周週]|[月火水木金土日]曜|[월화수목금토일]요"
)
_CHUNK = compile_lazily(r"[!-~]+")
_LOCATION = compile_lazily(r"://|^[(`\"']?(?:~|\.\.?)?/[a-z.]|[a-z0-9]@[a-z]{2}|\\")
_DOTTED_NUMBER = compile_lazily(
    r"(\d{1,9}(?:\.\d{1,9}){0,5})(\.[x*]\b)?(\+| or (?:later|newer|above|higher))?"
)
_IPV4 = compile_lazily(r"\d{1,3}(?:\.\d{1,3}){3}(?:/\d\d?)?(?!\.?\d)")
_IPV6 = compile_lazily(r"(?<![\w:])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?:/\d{1,3})?(?![\w:])")
_FRACTION = compile_lazily(r"(?:a |one |(three)[ -])?(half|quarter)s?\b")
_OF = compile_lazily(r"(?: of)?(?: an?)?[ -]")
_OF_A_WHOLE = compile_lazily(r" of (?:the|all|our|its|their)\b")
_IDENTIFIER_SUFFIX = compile_lazily(r"[a-z0-9_]|\.[a-z0-9]|[-/][a-z]{0,12}\d")
_KEY_WORD = compile_lazily(r"[A-Z]?[a-z]+(?:\d+[a-z]+)?|[A-Z]+")  # the s of k8s is no unit


@cache
def _get_start_words() -> frozenset[str]:
    """Return the words with which a value can start."""
    tables = (
        CARDINALS,
        ORDINALS,
        SCALES,
        FREQUENCY_ADVERBS,
        REPETITION_WORDS,
        load_name_tables().months,
        load_name_tables().weekdays,
    )
    portuguese_weekdays = (
        name.partition("-")[0] for name in load_name_tables().weekdays if "-" in name
    )
    return _LEADING_WORDS.union(dates.TIME_WORDS, portuguese_weekdays, *tables)


@cache
def _get_trigger_words() -> frozenset[str]:
    """Return words of which every value without digits has one; "a" is too common to be used."""
    durations = (name for name, unit in load_name_tables().units.items() if unit[0] == "duration")
    return (_get_start_words() - {"a", "an", "every", "each"}).union(durations, _PARTS_OF_DAY) - {
        "s"
    }


def find_values(text: str, key: str = "") -> list[Value]:
    """Return the values in `text`, in order. A number without a unit gets the one in `key`."""
    normalized = normalize_text(text)
    is_ascii = normalized.isascii()
    if is_ascii:
        words = normalized.encode().translate(_PUNCTUATION_TO_SPACE).decode()
        if words.replace(" ", "").isalpha() and _get_trigger_words().isdisjoint(words.split()):
            return []
    normalized, values = _blank_locations(normalized)
    address_count, start_words, consumed_end = len(values), _get_start_words(), 0
    for match in (_ASCII_START if is_ascii else _START)().finditer(normalized):
        word, offset = match[0], match.start()
        if offset < consumed_end:
            continue
        if word[0].isdecimal():
            value = _parse_from_digits(normalized, text, offset, key)
        elif word[0] >= FIRST_UNSPACED_CHARACTER:
            value = _parse_from_cjk(normalized, text, offset)
        elif word in start_words and not _is_in_identifier(normalized, offset, match.end()):
            value = _parse_from_word(normalized, text, offset, word)
        else:
            continue
        if value:
            if value.start < consumed_end:
                value = value._replace(start=offset)
            consumed_end = value.end
            if len(values) > address_count and (
                merged := _merge_range(normalized, values[-1], value)
            ):
                values[-1] = merged
            else:
                values.append(value)
    if address_count:
        values.sort(key=lambda value: value.start)
    if len(values) > 1:
        values = _remove_qualifiers(normalized, values)
    unit = _get_key_unit(key) if key else None
    return [_apply_unit(value, unit) for value in values] if unit else values


def _blank_locations(text: str) -> tuple[str, list[Value]]:
    """Replace URLs, paths and IPv6 addresses with NULs; return the text and the addresses."""
    addresses = []
    if "/" in text or "@" in text or "\\" in text:
        text = _CHUNK().sub(lambda m: "\0" * len(m[0]) if _LOCATION().search(m[0]) else m[0], text)
    if "::" in text or text.count(":") >= 7:
        import ipaddress  # Slow to import, and rarely needed.

        letters = list(text)
        for match in _IPV6().finditer(text):
            try:
                address = str(ipaddress.IPv6Interface(match[0])).removesuffix("/128")
            except ValueError:
                continue
            if any(map(str.isdecimal, match[0])):
                addresses.append(Value("address", address, *match.span()))
                letters[match.start() : match.end()] = "\0" * len(match[0])
        text = "".join(letters)
    return text, addresses


def _is_word_part(char: str) -> bool:
    return char == "_" or (char.isalnum() and char < FIRST_UNSPACED_CHARACTER)


def _is_in_identifier(text: str, offset: int, end: int) -> bool:
    before, after = text[offset - 1 : offset], text[end : end + 1]
    return (
        _is_word_part(before)
        or _is_word_part(after)
        or (before == "." and _is_word_part(text[max(offset - 2, 0) : offset - 1]))
        or (after == "." and _is_word_part(text[end + 1 : end + 2]))
    )


def _parse_from_digits(text: str, original: str, offset: int, key: str) -> Value | None:
    """Parse the version, address, date, time or quantity that starts with a digit."""
    before, earlier = text[offset - 1 : offset], text[max(offset - 2, 0) : max(offset - 1, 0)]
    if before == "v" and not _is_word_part(earlier) and earlier not in ("/", "-", "."):
        return _parse_version(text, offset - 1, offset)
    is_timestamp = before == "t" and earlier.isdecimal() and text[offset + 2 : offset + 3] == ":"
    if before == "#" or (_is_word_part(before) and not is_timestamp):
        return None
    if before in ("-", ".", "/") and _is_word_part(earlier):
        # Only a time or a quantity continues after a hyphen: "9am-5pm", "5s-10s".
        lead = text[max(0, offset - 9) : offset - 1].rpartition(" ")[2]
        if before != "-" or not lead[:1].isdecimal() or not (lead[-1] in "smhdb" or ":" in lead):
            return None
    previous = get_word_before(text, offset)
    if previous in _STANDARD_PREFIXES:
        return None
    dotted = _DOTTED_NUMBER().match(text, offset)
    dot_count = dotted[1].count(".") if dotted else 0
    if dot_count == 3 and previous not in _VERSION_WORDS:
        address = _IPV4().match(text, offset)
        if (
            address
            and ".000" not in address[0]
            and max(map(int, address[0].partition("/")[0].split("."))) < 256
        ):
            return Value("address", address[0].removesuffix("/32"), offset, address.end())
    if date := dates.parse_numeric_date(text, offset):
        return date
    parsed = parse_number(text, offset)
    if not parsed or not dotted:
        return None
    number, end = parsed
    if previous in _VERSION_WORDS or dotted[2] or (end < dotted.end(1) < end + 30 and dot_count):
        return _parse_version(text, offset, offset)
    if text[end : end + 2] in (". ", ") ") and end - offset < 3 and _is_line_start(text, offset):
        return dates.parse_day_first_date(text, original, offset, int(number), end)
    if calendar_value := _parse_date_or_time(text, original, offset, number, end):
        return calendar_value
    if text[end : end + 2] in ("st", "nd", "rd", "th") and not get_word_at(text, end + 2):
        return Value("number", number, offset, end + 2)
    if before == "." and not earlier.strip(" ($") and not dot_count:
        number, offset = number / 10 ** (end - offset), offset - 1
    elif before == "-" and not earlier.strip(" (=:"):
        number, offset = -number, offset - 1
    value = parse_quantity(text, original, offset, number, end)
    if _IDENTIFIER_SUFFIX().match(text, value.end) and (
        value.kind == "number" or text[value.end] != "-"
    ):
        return None
    if value.kind != "number" or number < 0:
        return value
    follows_year_word = previous in _BEFORE_YEAR and not value.noun
    if (
        follows_year_word
        and end == offset + 4
        and number >= 1900
        and get_bounds(value.amount)[1] < 2200
    ):
        return value._replace(kind="year")
    # A decimal without a unit is a version, unless its context shows a measurement or a count.
    if "version" in key.lower() and not isinstance(value.amount, Range):
        return _parse_version(text, offset, offset)
    if dot_count == 1 and value.end <= dotted.end() and number == float(dotted[1]):
        nearby = (
            (text[max(0, offset - 40) : offset] + " " + key).replace("_", " ").replace(".", " ")
        )
        is_measurement = not _MEASUREMENT_WORDS.isdisjoint(nearby.replace(":", " ").split())
        follows_name = original[max(0, offset - 1 - len(previous)) : offset][:1].isupper()
        is_count = value.noun.endswith("s") and not follows_name
        if number >= 1 and not (is_measurement or is_count or (key and _get_key_unit(key))):
            return _parse_version(text, offset, offset)
        if value.amount == number:
            literal = DecimalLiteral(number)
            literal.parts = tuple(map(int, dotted[1].split(".")))
            return value._replace(amount=literal)
    return value


def _is_line_start(text: str, offset: int) -> bool:
    return not text[max(0, offset - 12) : offset].rpartition("\n")[2].strip(" \t(*->")


def _parse_version(text: str, start: int, offset: int) -> Value | None:
    """Parse a version whose digits are at `offset`; `start` includes a leading "v"."""
    match = _DOTTED_NUMBER().match(text, offset)
    if not match or _is_word_part(text[match.end() : match.end() + 1]):
        return None
    or_later = bool(match[3]) or text.endswith((">=", ">= ", "≥", "≥ "), 0, start)
    return Value(
        "version", Version(tuple(map(int, match[1].split("."))), or_later), start, match.end()
    )


def _parse_date_or_time(
    text: str, original: str, offset: int, number: float, end: int
) -> Value | None:
    """Parse a date or time that starts with `number`, which spans `offset` to `end`."""
    if text[offset:end].isdecimal() and end - offset == 4 and text[end : end + 1] in ("年", "년"):
        return Value("year", number, offset, end + 1)
    if "." in text[offset:end] and number < 25:
        return dates.parse_time_of_day(text, offset, number // 1, text.index(".", offset))
    if number > 31 or number % 1:
        return None
    time = dates.parse_time_of_day(text, offset, number, end)
    if (
        not time
        and (start := find_range_continuation(text, offset, end))
        and (hour := parse_number(text, start))
    ):
        # In "9-5pm", choose the am or pm that puts the first hour before the second.
        last = dates.parse_time_of_day(text, start, *hour)
        if last and isinstance(seconds := last.amount.seconds, float):
            first = number * 3600 + (43200 if number * 3600 + 43200 < seconds else 0)
            return Value(
                "time", TimeOfDay(Range(first, seconds), last.amount.zone), offset, last.end
            )
    return (
        time
        or dates.parse_day_first_date(text, original, offset, int(number), end)
        or dates.parse_relative_time(text, offset, number, end)
    )


def _parse_from_cjk(text: str, original: str, offset: int) -> Value | None:
    """Parse a CJK weekday, year, time or quantity; None for a numeral with no unit or counter."""
    if text[offset] not in CJK_NUMERALS:
        return dates.parse_calendar_name(text, original, offset)
    parsed = parse_number(text, offset)
    if not parsed or (
        text.startswith("十分", offset) and text[offset + 2 : offset + 3] not in ("钟", "鐘", "間")
    ):
        return None  # 十分 mostly means "enough" or "very".
    if text.startswith("年", parsed[1]) and parsed[1] - offset == 4 and 1900 <= parsed[0] < 2200:
        return Value("year", parsed[0], offset, parsed[1] + 1)
    value = dates.parse_time_of_day(text, offset, *parsed) or parse_quantity(
        text, original, offset, *parsed
    )
    # Without a unit or a counter, numerals are mostly parts of words.
    has_counter = parsed[0] > 1 and text[value.end : value.end + 1] in tuple("次回个個件人台名")
    return value if value.kind != "number" or has_counter else None


def _parse_from_word(text: str, original: str, offset: int, word: str) -> Value | None:
    end = offset + len(word)
    if word in FREQUENCY_ADVERBS:
        factor = {"bi-": 2.0, "mi-": 0.5, "lf-": 0.5}.get(text[max(0, offset - 3) : offset], 1.0)
        return Value(
            "duration",
            convert_to_base_unit(factor, ("duration", FREQUENCY_ADVERBS[word])),
            offset,
            end,
        )
    if word in REPETITION_WORDS:
        value = parse_recurrence(text, offset, REPETITION_WORDS[word], end)
        if value or word != "once":
            return value or Value("number", REPETITION_WORDS[word], offset, end, "times")
        # Otherwise "once" is mostly a conjunction.
        is_standalone = not get_word_at(text, end + 1) and get_word_before(text, offset) != "at"
        return Value("number", 1.0, offset, end, "times") if is_standalone else None
    if word in _LEADING_WORDS or word in ("one", "three"):
        value = _parse_fraction(text, original, offset)
        if value or word in _LEADING_WORDS:
            return value or _parse_from_leading_word(text, original, offset, word)
    if not (parsed := parse_number(text, offset)):
        return dates.parse_calendar_name(text, original, offset)
    if calendar_value := _parse_date_or_time(text, original, offset, *parsed):
        return calendar_value
    if word in ORDINALS:
        # "The first time" and "a second copy" count nothing; "third-party" is a word.
        is_rank = (
            ORDINALS[word] > 2 and text[end : end + 1] != "-" and not text.startswith(" part", end)
        )
        return Value("number", parsed[0], offset, parsed[1]) if is_rank else None
    value = parse_quantity(text, original, offset, *parsed)
    if value.kind == "number" and value.end == end and word in ("one", "zero"):
        previous = get_word_before(text, offset)
        if text[end : end + 1] in ("-", "'"):
            return None
        is_pronoun = not value.noun or previous in _PRONOUN_AFTER or value.noun in _PRONOUN_BEFORE
        if word == "one" and is_pronoun:
            return None
    return value


def _parse_fraction(text: str, original: str, offset: int) -> Value | None:
    """Parse "half an hour", "a quarter of the price" or "half past eight"."""
    if not (match := _FRACTION().match(text, offset)):
        return None
    fraction = 0.5 if match[2] == "half" else 0.75 if match[1] else 0.25
    if time := dates.parse_relative_time(text, offset, fraction * 60, match.end()):
        return time
    if _OF_A_WHOLE().match(text, match.end()):
        previous = get_word_before(text, offset)  # "the second half of the day" is not a percentage
        is_part = previous in ORDINALS or previous in _PRONOUN_AFTER
        return None if is_part else Value("percent", 100 * fraction, offset, match.end())
    if not (gap := _OF().match(text, match.end())):
        return None
    word = get_word_at(text, gap.end())
    if word in SCALES:
        return parse_quantity(
            text, original, offset, fraction * SCALES[word], gap.end() + len(word)
        )
    value = parse_quantity(text, original, offset, fraction, gap.end() - 1)
    return value if value.kind not in ("number", "rate") else None


def _parse_from_leading_word(text: str, original: str, offset: int, word: str) -> Value | None:
    """Parse a value that starts with one of `_LEADING_WORDS`, such as "a week"."""
    end = offset + len(word)
    if word == "fortnight":
        return Value("duration", 14 * DAY, offset, end)
    if word in ("half", "quarter") or not text.startswith(" ", end):
        return None
    following = get_word_at(text, end + 1)
    stop = end + 1 + len(following)
    if following in SCALES and (parsed := parse_number(text, end + 1)):
        return parse_quantity(text, original, offset, *parsed)
    if word in ("every", "each"):
        if following in _PARTS_OF_DAY:
            return Value("duration", DAY, offset, stop)
        if following in ("other", "second") and (
            unit := parse_duration_unit(text, skip_separator(text, stop))
        ):
            return Value(
                "duration", convert_to_base_unit(2.0, ("duration", unit[0])), offset, unit[1]
            )
    # "A second copy" is no duration, and abbreviations do not follow an article.
    if len(following) < 3 or following in ("min", "sec") or not parse_duration_unit(text, end + 1):
        return None
    if following == "second" and get_word_at(text, stop + 1) not in NOT_NOUNS | {""}:
        return None
    return parse_quantity(text, original, offset, 1.0, end)


def _merge_range(text: str, first: Value, last: Value) -> Value | None:
    """Merge `first` and `last` if they form a range, such as "Monday to Friday" or "5s-10s"."""
    if first.kind != last.kind or first.kind in ("date", "version", "address"):
        return None
    if find_range_continuation(text, first.start, first.end) != last.start:
        return None
    is_time = first.kind == "time"
    ends = [value.amount.seconds if is_time else value.amount for value in (first, last)]
    if any(isinstance(end, Range | Rate) for end in ends):
        return None
    if not is_time and first.kind != "weekday" and get_bounds(ends[0]) >= get_bounds(ends[1]):
        return None
    amount = TimeOfDay(Range(*ends), last.amount.zone) if is_time else Range(*ends)
    return Value(first.kind, amount, first.start, last.end, last.noun)


def _remove_qualifiers(text: str, values: list[Value]) -> list[Value]:
    """Drop adjectival frequencies ("daily limit") if a non-calendar value would remain."""

    def is_qualifier(value: Value) -> bool:
        if value.kind != "duration":
            return False
        if text[value.start : value.end] in FREQUENCY_ADVERBS:
            following = get_word_at(text, value.end + 1) if text.startswith(" ", value.end) else ""
            return bool(following) and following not in NOT_NOUNS
        return False

    kept = [value for value in values if not is_qualifier(value)]
    has_measurement = any(value.kind not in ("time", "weekday", "date") for value in kept)
    return kept if has_measurement else values


@lru_cache(maxsize=1024)
def _get_key_unit(key: str) -> Unit | None:
    """Return the unit that the last word of `key` names, as in `timeout_ms`."""
    words = [word.lower() for word in _KEY_WORD().findall(key)]
    # A final "min" is as often a minimum.
    if (
        not words
        or len(key) == 1
        or (words[-1] == "min" and not {"timeout", "ttl", "interval"} & set(words))
    ):
        return None
    unit = load_name_tables().units.get(words[-1])
    if unit and unit[0] == "duration" and words[-2:-1] == ["per"]:
        return "rate", unit[1]
    # In the singular they name a point in time: "backup_hour", "release_day".
    return None if words[-1] in ("minute", "hour", "day", "week", "month", "year") else unit


def _apply_unit(value: Value, unit: Unit) -> Value:
    """Give `unit` to `value` if that is a number without one."""
    kind, size = unit
    if value.kind != "number" or (value.noun and kind != "rate"):
        return value
    if kind == "rate":
        per = size if size >= 1 else round(1 / size)
        return value._replace(kind=kind, amount=Rate(value.amount, per))
    kind = "temperature" if kind == "fahrenheit" else kind
    return value._replace(kind=kind, amount=convert_to_base_unit(value.amount, unit))
