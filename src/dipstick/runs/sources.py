"""Which files a job runs, so that editing one reruns that job and no other."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).parents[2]
# It imports every method, but a job runs only the one that it names.
REGISTRY = "dipstick.runs.methods"


def _file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((p for p in (Path(f"{stem}.py"), stem / "__init__.py") if p.is_file()), None)


def _imported(node: ast.AST) -> Iterator[str]:
    """Each name that may be a module, with a relative one's dots. Imports for types do not run."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        dots, module = "." * node.level, [node.module] if node.module else []
        yield dots + "".join(module)
        yield from (dots + ".".join([*module, alias.name]) for alias in node.names)
    elif not isinstance(node, ast.expr):
        for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        for child in node.orelse if for_types else ast.iter_child_nodes(node):  # type: ignore[attr-defined]
            yield from _imported(child)


@cache
def _imports(code: bytes) -> list[str]:
    try:
        return list(_imported(ast.parse(code)))
    except SyntaxError:  # a user's file, for a newer Python
        return []


def _follow(pending: list[Path | None], root: Path, without: Iterable[str]) -> list[str]:
    found: set[Path] = set()
    skipped = tuple(f"{module}." for module in without)
    while pending:
        if (path := pending.pop()) and path not in found:
            found.add(path)
            for name in _imports(path.read_bytes()):
                level = len(name) - len(name.lstrip("."))
                start = path.parent.joinpath(*[".."] * (level - 1)).resolve() if level else root
                if not f"{name}.".startswith(skipped):
                    pending.append(_file(start, name[level:]))
    return sorted(map(str, found))


@cache
def sources(*modules: str, without: tuple[str, ...] = ()) -> list[str]:
    """The files of these modules and of all that they import from the library.

    `without` names the modules and packages that this job never reaches.
    """
    return _follow([_file(SOURCE, module) for module in modules], SOURCE, (REGISTRY, *without))


def with_imports(file: Path) -> list[str]:
    """A user's file, and the modules that it imports from beside it."""
    return _follow([file.resolve()], file.resolve().parent, ())


def fingerprint(*files: str) -> str:
    """A digest of these files: as one parameter, it keeps a DAG of many jobs quick to build."""
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]
