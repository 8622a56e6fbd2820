"""The docstrings that docs/python-reference.md is generated from."""

import inspect

import pytest

import keybook
from tools.generate_reference import list_public_functions, parse_docstring

FUNCTIONS = list_public_functions()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_public_function_documents_each_parameter(name):
    docstring = parse_docstring(inspect.getdoc(FUNCTIONS[name]) or "")
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    expected = [parameter for parameter in parameters if parameter not in ("self", "cls")]
    assert docstring.description
    assert [argument.lstrip("*") for argument in docstring.arguments] == expected
    assert all(docstring.arguments.values())
    assert set(docstring.raises) <= set(dir(keybook))


def test_parse_docstring_joins_continuation_lines():
    text = "Read.\n\nArgs:\n    key: One\n        two: three.\n\nReturns:\n    A\n    value.\n"
    assert parse_docstring(text) == ("Read.", {"key": "One two: three."}, "A value.", {})
