import pytest

from keybook.model.errors import InvalidInputError
from keybook.model.settings import UnsupportedFormatError, parse_settings, parse_settings_fields


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("session: {turns: many}", "`session.turns` is 'many', expected an integer of at least 1"),
        ("session: {size: 3}", "`session` has no setting 'size', expected one of capacity, turns"),
        ("check: {rules: {stale: maybe}}", "`check.rules.stale` is 'maybe', expected one of on,"),
        ("language: " + "x" * 500, f"`language` is '{'x' * 40}…', expected one of"),
        ("language: ghp_" + "a1B2" * 20, "`language` is '[redacted]', expected one of"),
    ],
)
def test_error_names_the_setting_and_its_value(line, expected):
    with pytest.raises(InvalidInputError) as raised:
        parse_settings(f"format: 1\n{line}\n".encode(), "main")
    assert expected in raised.value.message


def test_newer_format_raises_unsupported_format_error():
    with pytest.raises(UnsupportedFormatError) as raised:
        parse_settings(b"format: 2\n", "main")
    assert raised.value.version == 2


def test_syntax_error_names_the_given_file():
    with pytest.raises(InvalidInputError, match=r"^settings\.yaml cannot be read"):
        parse_settings_fields(b"a: [\n", "settings.yaml")
