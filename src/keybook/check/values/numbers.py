"""Parsing of one number, written in digits, English words or CJK numerals."""

from keybook.check.values.scanner import compile_lazily, get_word_at, look_up_word, skip_separator

_NUMBERS_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve
thirteen fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
CARDINALS = {word: n for n, word in enumerate(_NUMBERS_BELOW_TWENTY.split())}
CARDINALS |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES |= {"trillion": 10**12, "lakh": 10**5, "crore": 10**7}
_CJK_DIGITS = {char: n for n, char in enumerate("零一二三四五六七八九")}
_CJK_DIGITS |= {"〇": 0, "两": 2, "兩": 2}
_CJK_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "만": 10**4}
_CJK_SCALES |= {"亿": 10**8, "億": 10**8}
CJK_NUMERALS = "".join(_CJK_DIGITS | _CJK_SCALES) + "半"
_DIGIT_SUFFIX_SCALES = SCALES | _CJK_SCALES | {"k": 10**3, "bn": 10**9, "mio": 10**6, "mn": 10**6}
_DIGITS = compile_lazily(
    r"([1-9]\d{0,2}(?:([,. '_])\d{3}(?:\2\d{3}){0,5}|(?:,\d\d){1,3},\d{3})(?!\d)|\d{1,18})"
    r"(?:[.,](\d{1,12}))?(e-?\d\d?)?(?!\d)"
)


def parse_number(text: str, offset: int) -> tuple[float, int] | None:
    """Return (number, end offset) for the number at `offset` of the normalized `text`."""
    char = text[offset : offset + 1]
    if char.isdecimal():
        return _parse_digits(text, offset)
    return (
        _parse_cjk_numerals(text, offset)
        if char and char in CJK_NUMERALS
        else _parse_number_words(text, offset)
    )


def _parse_digits(text: str, offset: int) -> tuple[float, int] | None:
    """Return (number, end offset), applying digit grouping and a scale suffix such as "k"."""
    match = _DIGITS().match(text, offset)
    if not match:
        return None
    integer_part, separator, fraction, exponent = match.groups("")
    if separator == "." == text[match.start(3) - 1] and fraction:
        return float(integer_part.partition(".")[0]), text.index(".", offset)  # A version: 1.200.3.
    # A lone dot is a decimal point, unless it is "10.000", which nobody writes for ten.
    if (
        separator == "."
        and not fraction
        and integer_part.count(".") == 1
        and integer_part[-2:] != "00"
    ):
        integer_part, fraction = integer_part.split(".")
    integer_part = integer_part.replace(separator or ",", "")
    number, end = float(f"{integer_part}.{fraction}0{exponent}"), match.end()
    if scale := look_up_word(_DIGIT_SUFFIX_SCALES, text, skip_separator(text, end)):
        return round(number * scale[0], 6), scale[1]
    return number, end


def _parse_number_words(text: str, offset: int) -> tuple[float, int] | None:
    total, group, limit, end = 0, 0, 100, 0
    for _ in range(16):
        word = get_word_at(text, offset)
        # "Twenty second" is more often a timeout than a rank.
        is_ordinal = word in ORDINALS and not (
            word == "second" and text[offset - 1 : offset] == " " and group
        )
        number = ORDINALS[word] if is_ordinal else CARDINALS.get(word)
        if number is not None and number < limit:
            group, limit = group + number, 10 if number >= 20 else 0
        elif word in SCALES:
            group, limit = (group or 1) * SCALES[word], 100 if word != "dozen" else 0
            if SCALES[word] >= 1000:
                total, group = total + group, 0
        elif word == "and" and limit == 100 and total + group:
            offset = skip_separator(text, offset + 3)
            continue
        else:
            break
        end = offset + len(word)
        offset = skip_separator(text, end, " -")
        if is_ordinal:
            break
    return (float(total + group), end) if end else None


def _parse_cjk_numerals(text: str, offset: int) -> tuple[float, int] | None:
    if text[offset] == "半":
        return 0.5, offset + 1
    total, group, digits, end = 0, 0, 0, offset
    for char in text[offset : offset + 16]:
        if char in _CJK_DIGITS:
            digits = digits * 10 + _CJK_DIGITS[char]
        elif char not in _CJK_SCALES:
            break
        elif _CJK_SCALES[char] < 10**4:
            group, digits = group + (digits or 1) * _CJK_SCALES[char], 0
        else:
            total, group, digits = total + (group + digits or 1) * _CJK_SCALES[char], 0, 0
        end += 1
    return float(total + group + digits), end
