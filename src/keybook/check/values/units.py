"""The names of units, months and weekdays, and conversion to base units."""

import math
from functools import cache
from typing import Any, NamedTuple

from keybook.check.values.types import Approximation, Range, round_float
from keybook.text.tokenizer import read_data_lines

DAY = 86400.0
YEAR = 365 * DAY
MONTH = YEAR / 12
_SECONDS_BY_UNIT = {"millisecond": 0.001, "second": 1.0, "minute": 60.0, "hour": 3600.0, "day": DAY}
_SECONDS_BY_UNIT |= {"week": 7 * DAY, "month": MONTH, "year": YEAR}

Unit = tuple[str, float]


class NameTables(NamedTuple):
    units: dict[str, Unit]
    months: dict[str, int]
    weekdays: dict[str, int]


@cache
def load_name_tables() -> NameTables:
    tables = NameTables({}, {}, {})
    for file_name in ("data/calendar_cldr.txt", "data/calendar.txt"):
        for line in read_data_lines(__file__, file_name):
            category, value, *spellings = line.split()
            if category == "unit":
                tables.units.update(dict.fromkeys(spellings, ("duration", _SECONDS_BY_UNIT[value])))
            else:
                table = tables.months if category == "month" else tables.weekdays
                table.update(dict.fromkeys(spellings, int(value)))
    for line in read_data_lines(__file__, "data/units.txt"):
        kind, size, *spellings = line.split()
        tables.units.update(dict.fromkeys(spellings, (kind, float(size))))
    return tables


def convert_to_base_unit(number: Any, unit: Unit) -> Any:
    """Convert a number or a `Range` from `unit` to the base unit of its kind.

    A size yields both its decimal and its binary interpretation, and months an `Approximation`.
    """
    if isinstance(number, Range):
        return Range(
            convert_to_base_unit(number.first, unit), convert_to_base_unit(number.last, unit)
        )
    kind, size = unit
    if kind == "fahrenheit":
        return round_float((number - 32) / 1.8)
    if kind == "size" and size >= 1000:
        return frozenset(
            (round_float(number * size), number * 1024.0 ** round(math.log10(size) / 3))
        )
    if kind == "duration" and size >= MONTH:
        months = number * size / MONTH
        if months == 1:
            return Approximation(28 * DAY, 31 * DAY)
        if months % 12 == 0:
            return Approximation(months * MONTH, months * MONTH + (months // 48 + 1) * DAY)
        return Approximation(months * 30 * DAY - DAY, months * MONTH + 1.5 * DAY)
    return round_float(number * size)
