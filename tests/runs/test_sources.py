from pathlib import Path

import pytest

from dipstick.papers.nombo_charest import designs
from dipstick.runs.schedule import inference_work
from dipstick.runs.sources import (
    SOURCE,
    estimation_sources,
    originals_sources,
    sources,
    synthesis_sources,
    with_imports,
)

DESIGNS = designs.__name__


def names(files):
    return {Path(file).relative_to(SOURCE / "dipstick").as_posix() for file in files}


@pytest.fixture
def block_of(configure):
    return lambda name: inference_work(configure(inference={"only": name}), set())[0][0]


def test_a_job_depends_on_its_own_engine_and_on_no_other(block_of):
    found = names(synthesis_sources(block_of("copula_shirley"), DESIGNS))
    modules = "__init__", "algorithm", "fast", "nonparametric", "parametric", "screening"
    own = {f"synthesizers/copula_shirley/{name}.py" for name in modules}
    own.add("synthesizers/compiled/kernels.py")
    assert {n for n in found if n.startswith("synthesizers/") and n.count("/") == 2} == own
    assert {"seeds.py", "papers/nombo_charest/designs.py"} <= found


def test_editing_the_schema_or_a_model_retrains_no_gan(block_of):
    block = block_of("dpgan")
    images = sources("dipstick.papers.ganev.training", "dipstick.papers.ganev.images")
    training = names([*synthesis_sources(block, DESIGNS), *originals_sources(DESIGNS), *images])
    assert not [name for name in training if name.startswith(("tables/", "analyses/"))]
    # Its copies are not kept, so what its estimates rest on trains it again.
    estimating = names(estimation_sources(block, designs.DESIGNS[block.simulation]))
    assert {"analyses/fits.py", "analyses/models/gaussian.py"} <= estimating
    assert not [n for n in estimating if n.startswith("tables/") or "cox" in n or "design" in n]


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
