"""Write the names of months, weekdays and units of time from Unicode CLDR. Needs Babel."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from babel import Locale
from babel.core import get_cldr_version

OUTPUT_PATH = Path(__file__).parent.parent / "src/keybook/check/values/data/calendar_cldr.txt"
LANGUAGES = "de fr es pt it nl sv da nb fi pl cs ru uk tr el ro id ar he hi zh zh_Hant ja ko"
UNITS = "millisecond second minute hour day week month year"
FIRST_CJK_CODE_POINT = 0x2E80
# Ambiguous names to exclude: English words and names, and weekdays that also mean week or market.
COLLISIONS = """
all an lat april august dag december den jam let mars mart marts minute minutes november ore second
september tag time timer minggu pazar
"""


def iter_calendar_names(locale: Locale) -> Iterator[tuple[str, str]]:
    """Yield (meaning, name) pairs of `locale`, such as ("month 3", "März")."""
    for context in ("format", "stand-alone"):
        for month, name in locale.months[context]["wide"].items():
            yield f"month {month}", name
        for day, name in locale.days[context]["wide"].items():
            yield f"weekday {day}", name
    for unit in UNITS.split():
        patterns = [*locale._data["unit_patterns"][f"duration-{unit}"].get("long", {}).values()]
        for pattern in patterns:
            if "{0}" in pattern:
                yield f"unit {unit}", pattern.replace("{0}", "")
        # "In 3 days" and "3 days ago" hold the inflected forms: "Tagen", "минуту".
        for direction in locale._data["date_fields"].get(unit, {}).values():
            for pattern in direction.values():
                following_words = pattern.partition("{0} ")[2].split()
                if (
                    following_words
                    and following_words[0].isalpha()
                    and ord(following_words[0][0]) < FIRST_CJK_CODE_POINT
                ):
                    yield f"unit {unit}", following_words[0]


def main() -> None:
    excluded_names = set(COLLISIONS.split())
    meanings: dict[str, set[str]] = defaultdict(set)
    for language in LANGUAGES.split():
        for meaning, name in iter_calendar_names(Locale.parse(language)):
            name = name.strip().replace("İ", "i").lower()
            if meaning.startswith("month") and ord(name[0]) >= FIRST_CJK_CODE_POINT:
                continue  # Numbered months are read as numbers.
            if name in excluded_names or any(
                c.isdigit() or c.isspace() or c in ".'ʼ" for c in name
            ):
                continue
            meanings[name].add(meaning)
    rows: dict[str, list[str]] = defaultdict(list)
    for name, candidates in sorted(meanings.items()):
        if len(candidates) == 1:
            rows[candidates.pop()].append(name)
    header = (
        "# Written by tools/generate_calendar.py; do not edit.\n"
        f"# From Unicode CLDR {get_cldr_version()}, copyright Unicode, Inc., under the Unicode\n"
        "# License v3: https://www.unicode.org/license.txt\n"
    )
    body = "".join(f"{meaning} {' '.join(row)}\n" for meaning, row in sorted(rows.items()))
    OUTPUT_PATH.write_text(header + body, encoding="utf-8")


if __name__ == "__main__":
    main()
