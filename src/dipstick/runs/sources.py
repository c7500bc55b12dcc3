"""Which library files a job runs, so that editing one reruns that job and no other."""

import ast
import hashlib
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).parents[2]
# It imports every method, but a job runs only the one that it names.
REGISTRY = "dipstick.synthesizers.registry"


def _file(module: str) -> Path | None:
    stem = SOURCE.joinpath(*module.split("."))
    return next(
        (path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None
    )


@cache
def _imports(path: Path) -> list[str]:
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [
        name
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module != REGISTRY
        for name in (node.module or "", *(f"{node.module}.{alias.name}" for alias in node.names))
        if name.startswith("dipstick.")
    ]


@cache
def sources(*modules: str) -> list[str]:
    """The files of these modules and of all that they import from the library."""
    found: set[Path] = set()
    pending = list(modules)
    while pending:
        if (path := _file(pending.pop())) and path not in found:
            found.add(path)
            pending += _imports(path)
    return sorted(map(str, found))


@cache
def fingerprint(*files: str) -> str:
    """A digest of these files: as one parameter, it keeps a DAG of many jobs quick to build."""
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]
