from pathlib import Path

import pytest

from dipstick.formulas import design
from dipstick.papers.nombo_charest import simulations
from dipstick.replicas import compiled, peers
from dipstick.runs.schedule import inference_work
from dipstick.runs.sources import (
    SOURCE,
    estimation_sources,
    image_sources,
    originals_sources,
    synthesis_sources,
    with_imports,
)

MODULE = simulations.__name__


def names(files):
    return {Path(file).relative_to(SOURCE / "dipstick").as_posix() for file in files}


@pytest.fixture
def block_of(configure):
    return lambda name: inference_work(configure(inference={"only": name}), set())[0][0]


def test_a_job_depends_on_its_own_engine_and_on_no_other(block_of):
    found = names(synthesis_sources(block_of("copula_shirley"), MODULE))
    engines = {name.split("/")[1] for name in found if name.startswith("replicas/")}
    assert engines == {"compiled", "copula_shirley"}
    assert not [name for name in found if "library" in name]
    assert simulations.__file__ in synthesis_sources(block_of("copula_shirley"), MODULE)


def test_editing_the_schema_or_a_model_retrains_no_gan(block_of):
    block = block_of("dpgan")
    images = image_sources("dipstick.papers.ganev.training", "dipstick.papers.ganev.images")
    training = names([*synthesis_sources(block, MODULE), *originals_sources(MODULE), *images])
    assert not [name for name in training if name.startswith(("schemas/", "formulas/", "models/"))]
    # Its copies are not kept, so what its estimates rest on trains it again.
    estimating = names(estimation_sources(block, simulations.SIMULATIONS[block.simulation]))
    assert [name for name in estimating if "gaussian" in name]
    assert not [n for n in estimating if n.startswith(("schemas/", "formats/")) or "cox" in n]
    assert not names([design.__file__]) & estimating


def test_a_users_file_brings_the_modules_that_it_runs(tmp_path):
    files = {
        "mine.py": "import numpy, helper\nif TYPE_CHECKING:\n    import types_only\n",
        "helper.py": "def f():\n    from kit import tool\n",
        "kit/__init__.py": "",
        "kit/tool.py": "from . import part\n",
        "kit/part.py": "",
    }
    (tmp_path / "kit").mkdir()
    for name, text in (files | {"types_only.py": "", "unused.py": ""}).items():
        (tmp_path / name).write_text(text)
    assert with_imports(tmp_path / "mine.py") == sorted(str(tmp_path / name) for name in files)


def test_a_peer_brings_the_library_code_that_it_runs():
    found = with_imports(Path(peers.__file__).with_name("mechanisms.py"))
    assert {peers.__file__, compiled.__file__} < set(found)
