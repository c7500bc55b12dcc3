"""The library files behind each step of a block, which decide when the step is run again.

The steps import more than any one block uses. Leaving that out here spares a GAN its training
when a file reader, a model or another synthesizer is edited.
"""

from collections.abc import Iterable

from dipstick.analyses.models import FAMILIES
from dipstick.coverage.released import Released
from dipstick.coverage.scenario import Scenario
from dipstick.runs.blocks import Block
from dipstick.runs.methods import METHODS
from dipstick.runs.sources import sources
from dipstick.synthesizers.gaussian import GaussianSynthesizer

SCHEMA_AND_MODELS = ("dipstick.analyses", "dipstick.tables")
# The built-in simulations are arrays from the start, and are fitted without formulas.
OWN_TABLES = ("dipstick.tables", "dipstick.coverage.formulas", "dipstick.coverage.fidelity")
DRAWING = ("dipstick.coverage.estimator", "dipstick.releases", "dipstick.runs.blocks")


def _models(families: Iterable[str | None] = FAMILIES) -> list[str]:
    """They are imported by name, so no import statement leads to them."""
    return [f"dipstick.analyses.models.{family}" for family in families]


def originals_sources(designs: str) -> list[str]:
    """`designs` is the module of the built-in simulations."""
    return sources("dipstick.runs.originals", designs, without=(*SCHEMA_AND_MODELS, *DRAWING))


def synthesis_sources(block: Block, designs: str) -> list[str]:
    method = block.method
    gaussian = isinstance(method, GaussianSynthesizer)
    listens = method.listens and not gaussian
    used = {
        "dipstick.releases": isinstance(method, Released),
        "dipstick.synthesizers.outside": bool(block.function),
        "dipstick.synthesizers.gaussian": gaussian or isinstance(method, Released),
        "dipstick.coverage.estimator": False,
    } | dict.fromkeys(SCHEMA_AND_MODELS, listens)
    modules = ["dipstick.runs.synthesis", method.backend.module]
    if isinstance(method, Released):
        modules.append(METHODS[block.synthesizer]().backend.module)
    modules += [] if block.table else [designs]
    modules += _models() if listens and not block.function else []
    return sources(*modules, without=tuple(name for name in used if not used[name]))


def estimation_sources(block: Block, scenario: Scenario) -> list[str]:
    unused = ("dipstick.synthesizers", "dipstick.releases", *(() if block.table else OWN_TABLES))
    models = _models() if block.table else _models(a.family for a in scenario.analyses)
    return sources("dipstick.runs.estimation", *models, without=unused)
