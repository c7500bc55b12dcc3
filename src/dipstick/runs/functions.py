"""What can be known of a user's synthesizer before its env exists, from its file's text alone."""

import ast
import symtable
from collections.abc import Collection
from pathlib import Path

from dipstick.runs.sources import fingerprint, with_imports

KEYWORDS = ("epsilon", "delta", "rows", "seed")
OFFERED = ("analyses", "copies")


def _file(function: str) -> Path:
    return Path(function.rpartition(":")[0])


def code_digest(function: str, env: str | None) -> str:
    """Of the function's file, the modules that it imports from beside it, and its env's file."""
    return fingerprint(*with_imports(_file(function))) + (fingerprint(env) if env else "")


def check_unedited(function: str, code: str) -> None:
    """Or else a block would be filed under the digest of other code than that which made it."""
    if not code.startswith(code_digest(function, None)):
        raise ValueError(f"{_file(function)} was edited during this run. Start the run again.")


def _check_signature(definition: ast.FunctionDef, settings: Collection[str]) -> None:
    given = definition.args
    positional = [*given.posonlyargs, *given.args]
    named = [argument.arg for argument in (*positional[2:], *given.kwonlyargs)]
    needed = [argument.arg for argument in positional[2 : len(positional) - len(given.defaults)]]
    needed += [a.arg for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not d]
    contract = f"{definition.name} must take (table, schema, *, {', '.join(KEYWORDS)})"
    if len(positional) < 2 and not given.vararg:
        raise ValueError(contract)
    for key in () if given.kwarg else (*KEYWORDS, *settings):
        if key in KEYWORDS and key not in named:
            raise ValueError(f"{contract}, but it has no `{key}`")
        if key not in named:
            raise ValueError(
                f"settings: {key!r} is neither an argument of {definition.name} nor a scenario"
            )
    if unset := [key for key in needed if key not in (*KEYWORDS, *OFFERED, *settings)]:
        raise ValueError(f"{definition.name} needs `{unset[0]}`; give it under `settings`")


def check_function(function: str, settings: Collection[str], own_env: bool) -> None:
    """Refuse a function that is certain to fail. What only running can tell, its job tells."""
    path, name = _file(function), function.rpartition(":")[2]
    try:
        tree = ast.parse(path.read_bytes(), path)
        text = ast.unparse(tree)
        bound = symtable.symtable(text, str(path), "exec").get_identifiers()
    except SyntaxError as error:
        if own_env:  # Its Python may be newer than this one.
            return
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}") from None
    if name not in bound and "import *" not in text:
        raise ValueError(f"{path} has no function called {name}")
    found = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name]
    if found and not found[-1].decorator_list:
        _check_signature(found[-1], settings)
