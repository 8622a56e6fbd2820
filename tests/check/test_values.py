"""Parsing and comparison of values."""

import random

import pytest

from keybook.check.values.parser import find_values
from keybook.check.values.types import Value, are_values_compatible

COMPATIBLE = """
15 min = 900 s; ١٥ min = １５ minutes; 10,000 = 10 000; 1.000,50 € = EUR 1000.50; 25k = 25000
2 million = 2M; $5 = 5 dollars; $2m = USD 2,000,000; twenty-five = 25; a dozen = 12; twice = 2
two hundred and five = 205; half an hour = 30m; a quarter of an hour = 15 minutes; 3rd = third
an hour and a half = 1h30m; one and a half hours = 90 min; a week = 7 days; a fortnight = 14-day
三十天 = 30 days; hourly = 60 min; every other week = 14 days; four times a day = every 6 hours
twice daily = 12h; 100 requests per minute = 6000/hour; 5-10 s = 7 s; 5s-10s = 5 to 10 seconds
between 5 and 10 = 6; a month = 28 days; a month = 31 days; a year = 365 days; 1 year = 12 months
1024 bytes = 1 KB; 1 GiB = 1024 MB; 7 pm = 19:00; noon = 12 pm; half past eight = 8:30 am
午後7時 = 19:00; quarter to nine = 20:45; 9am-5pm = 13:00; 22:00-06:00 = 2 am; 7.30pm = 19:30
2024-03-05 = March 5th, 2024; 5 March = 2024-03-05; March 2024 = 5. März 2024; in 2024 = 2024-03-05
01/02/2024 = 1 Feb 2024; 01/02/2024 = Jan 2, 2024; 2024年3月5日 = 5 de marzo de 2024
Mondays = lundi; Mon-Fri = Tuesday; 月曜日 = Monday; v1.28 = 1.28.3; 16 = 16.2; 18+ = v20
3.11+ = 3.12; 20 °C = 68°F; 1 kg = 1000 g; 5 miles = 8 km; 100 Mbps = 12.5 MB/s; 50% = 50 percent
10.0.0.0/8 = 10.0.0.0/8; 2001:db8::1 = 2001:db8:0::1; $10/month = $120 per year; 30 Tage = 30 дней
$5-$10 = $7; 1/2 hour = 30 min; 一个半小时 = 90 min; 500m CPU = 0.5; 1.200.3 = v1.200
from 2020 to 2024 = March 2022; a quarter of the price = 25%; half of our traffic = 50%
"""
INCOMPATIBLE = """
15 min = 90 s; 3.10 = 3.1; 12 months = 13 months; 7 am = 7 pm; 5-10 s = 11 s; 5-10 = 5-20
daily = weekly; 100/min = 100/hour; Mon-Fri = Sunday; 01/02/2024 = 2024-03-01; 18+ = v16
10.0.0.1 = 10.0.0.2; -5 °C = 5 °C; 1 GB = 2 GB; 22:00-06:00 = noon; ratio 2 = ratio 2.5
8080 = 8081; 3.3.5 = 3.3.6; 0.5 = 0.7; 100 kg = 101 kg
"""
INCOMPARABLE = "5 = 5 s; $5 = €5; 9:00 UTC = 9:00 PST; 5 MB = 5 min"
NON_VALUES = """
S3; SHA-256; OAuth2; eu-west-1; k8s; https://example.com/v2/10; 3fa85f64; /var/log/2024/1.log
1. Install it; the one that works; no one knows; one of them; it may fail; a second copy; 2FA
third-party code; once it is done; the sun is out; x86_64; 统一; src/v2/a.py; per day; 3D
550e8400-e29b-41d4-a716-446655440000; 001_init.sql
"""


def split_rows(table: str) -> list[str]:
    return [row for line in table.strip().splitlines() for row in line.split("; ")]


def parse_single_value(text: str, key: str = "") -> Value:
    (value,) = find_values(text, key)
    return value


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (pair, expected)
        for table, expected in ((COMPATIBLE, True), (INCOMPATIBLE, False), (INCOMPARABLE, None))
        for pair in split_rows(table)
    ],
)
def test_comparison(pair: str, expected: bool | None) -> None:
    one, other = map(parse_single_value, pair.split(" = "))
    assert are_values_compatible(one, other) is expected
    assert are_values_compatible(other, one) is expected


@pytest.mark.parametrize("text", split_rows(NON_VALUES))
def test_not_a_value(text: str) -> None:
    assert find_values(text) == []


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Tokens last 15 min.", ["15 min"]),
        ("The daily limit is US$500.", ["US$500"]),
        ("Runs daily at 02:00 UTC", ["daily", "02:00 UTC"]),
        ("Raised from 5 to 10", ["5", "10"]),
        ("2024-03-05T10:00:00Z", ["2024-03-05", "10:00:00Z"]),
    ],
)
def test_value_spans(text: str, spans: list[str]) -> None:
    assert [text[value.start : value.end] for value in find_values(text)] == spans


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("http.timeout_ms", "500", "0.5 s"),
        ("retention_days", "30", "a month"),
        ("maxSizeMb", "1.5", "1500 KB"),
        ("requests_per_minute", "60", "1/s"),
        ("pool.min", "5", "5"),
    ],
)
def test_key_gives_the_unit(key: str, text: str, expected: str) -> None:
    assert are_values_compatible(parse_single_value(text, key), parse_single_value(expected))


def test_counted_noun_is_normalized() -> None:
    assert parse_single_value("Allow 3 Retries").noun == "retries"


@pytest.mark.parametrize("piece", ["9", "1.", "1,", "1-", "one ", "十", "1h", "a/", ":"])
def test_long_repetition_gives_valid_spans(piece: str) -> None:
    text = piece * 5000
    assert all(0 <= value.start < value.end <= len(text) for value in find_values(text))


def test_any_text_gives_ordered_comparable_values() -> None:
    rng = random.Random(1)
    pieces = (COMPATIBLE + INCOMPATIBLE + NON_VALUES).replace(";", " ").split() + list(
        "-+./:,$0İ²半"
    ) * 6
    seen = [parse_single_value("1")]
    for _ in range(3000):
        text = "".join(p + rng.choice(("", " ", " ")) for p in rng.choices(pieces, k=6))
        previous_end = 0
        for value in find_values(text, rng.choice(("", "", "ttl_days", "version", "max_kb"))):
            assert previous_end <= value.start < value.end <= len(text), text
            previous_end = value.end
            hash(value)
            assert are_values_compatible(value, value), text
            other = rng.choice(seen)
            assert are_values_compatible(value, other) is are_values_compatible(other, value), text
            seen.append(value)
