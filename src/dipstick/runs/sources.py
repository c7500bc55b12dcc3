"""Which files a job runs, so that editing one reruns that job and no other.

A block's steps import more than any one block uses. Leaving that out here spares a GAN its
training when a file reader, a model or another synthesizer is edited.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from dipstick.experiment.scenario import Scenario
from dipstick.models import FAMILIES
from dipstick.releases import Released
from dipstick.runs.blocks import Block
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.protocol import GaussianSynthesizer

SOURCE = Path(__file__).parents[2]
# It imports every method, but a job runs only the one that it names.
REGISTRY = "dipstick.runs.methods"
SCHEMA_AND_MODELS = ("dipstick.formulas", "dipstick.models", "dipstick.schemas", "dipstick.formats")
# The built-in simulations are arrays from the start, and are fitted without formulas.
OWN_TABLES = (
    "dipstick.schemas",
    "dipstick.formats",
    "dipstick.formulas.design",
    "dipstick.experiment.fidelity",
)
DRAWING = ("dipstick.experiment.estimator", "dipstick.releases", "dipstick.runs.blocks")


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
    """A function's file, and the modules that it imports from beside it or, if it is one of the
    library's own, from the library."""
    file, library = file.resolve(), SOURCE.resolve()
    return _follow(
        [file], library if file.is_relative_to(library / "dipstick") else file.parent, ()
    )


def fingerprint(*files: str) -> str:
    """A digest of these files: as one parameter, it keeps a DAG of many jobs quick to build."""
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]


def code_digest(function: str, env: str | None) -> str:
    """Of the function's file, the modules that it imports from beside it, and its env's file."""
    files = with_imports(Path(function.rpartition(":")[0]))
    return fingerprint(*files) + (fingerprint(env) if env else "")


def check_unedited(function: str, code: str) -> None:
    """Or else a block would be filed under the digest of other code than that which made it."""
    if not code.startswith(code_digest(function, None)):
        file = function.rpartition(":")[0]
        raise ValueError(f"{file} was edited during this run. Start the run again.")


def _models(families: Iterable[str | None] = FAMILIES) -> list[str]:
    """They are imported by name, so no import statement leads to them."""
    return [f"dipstick.models.{family}" for family in families]


def originals_sources(simulations: str) -> list[str]:
    """`simulations` is the module of the built-in simulations."""
    return sources("dipstick.runs.originals", simulations, without=(*SCHEMA_AND_MODELS, *DRAWING))


def synthesis_sources(block: Block, simulations: str) -> list[str]:
    method = block.method
    gaussian = isinstance(method, GaussianSynthesizer)
    listens = method.listens and not gaussian
    used = {
        "dipstick.releases": isinstance(method, Released),
        "dipstick.synthesizers.outside": bool(block.function),
        "dipstick.experiment.estimator": False,
    } | dict.fromkeys(SCHEMA_AND_MODELS, listens)
    modules = ["dipstick.runs.synthesis", method.backend.module]
    if isinstance(method, Released):
        modules.append(METHODS[block.synthesizer]().backend.module)
    modules += [] if block.table else [simulations]
    modules += _models() if listens and not block.function else []
    return sources(*modules, without=tuple(name for name in used if not used[name]))


def estimation_sources(block: Block, scenario: Scenario) -> list[str]:
    unused = ("dipstick.synthesizers", "dipstick.releases", *(() if block.table else OWN_TABLES))
    models = _models() if block.table else _models(a.family for a in scenario.analyses)
    return sources("dipstick.runs.estimation", *models, without=unused)


def image_sources(*modules: str) -> list[str]:
    """No method is told a schema or an analysis of the images."""
    return sources(*modules, without=SCHEMA_AND_MODELS)
