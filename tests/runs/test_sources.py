from pathlib import Path

from dipstick.runs.sources import SOURCE, sources


def test_a_job_depends_on_its_own_engine_and_on_no_other():
    files = sources("dipstick.runs.synthesis", "dipstick.synthesizers.copula_shirley.fast")
    names = {Path(file).relative_to(SOURCE / "dipstick").as_posix() for file in files}
    own = {f"synthesizers/copula_shirley/{name}.py" for name in ("__init__", "algorithm", "fast")}
    assert {
        name for name in names if name.startswith("synthesizers/") and name.count("/") == 2
    } == own
    assert "seeds.py" in names
