"""Determining whether Typer derives a flag from a parameter's name."""

import ast
import warnings


def has_derived_flag(source: bytes, flag: str) -> bool:
    """Whether a command in `source` has the parameter for `flag`, without an explicit spelling.

    Any function may be a command, except an undecorated one that `source` only calls.
    Returns True if `source` cannot be parsed.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return True
    names = {x.replace("-", "_") for x in (flag[2:], flag[2:].removeprefix("no-"))}
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    helper_names = {call.func.id for call in calls if isinstance(call.func, ast.Name)}
    helper_names -= {x.id for call in calls for x in call.args if isinstance(x, ast.Name)}
    return any(
        not names.isdisjoint(_list_implicit_parameters(node.args))
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if node.decorator_list or node.name not in helper_names
    )


def _list_implicit_parameters(signature: ast.arguments) -> list[str]:
    """The names of the parameters whose annotation and default have no `--` string literal."""
    positional = [*signature.posonlyargs, *signature.args]
    padding = [None] * (len(positional) - len(signature.defaults))
    defaults = [*padding, *signature.defaults, *signature.kw_defaults]
    return [
        parameter.arg
        for parameter, default in zip([*positional, *signature.kwonlyargs], defaults, strict=True)
        if not any("'--" in ast.unparse(node) for node in (parameter, default) if node)
    ]
