import tomllib
from pathlib import Path

import pytest

from dipstick.cli.study import PARTS, lay_out, study

ROOT = Path(__file__).parents[2]


def test_the_workflow_is_laid_out_with_its_library(tmp_path, capsys):
    study(folder := tmp_path / "my study")
    assert {path.name for path in folder.iterdir()} == {*PARTS, "src"}
    for name in ("Snakefile", "rules/common.smk", "src/dipstick/__init__.py"):
        assert (folder / name).read_bytes() == (ROOT / name).read_bytes()
    assert f"cd '{folder}'" in capsys.readouterr().out


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(ValueError, match="not an empty folder"):
        lay_out(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_wheel_holds_every_part():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]) == set(PARTS)
