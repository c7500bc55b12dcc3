import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from dipstick.papers.leaderboard import tables

FOLDER = Path(__file__).parents[3] / "workflow/tables"


@pytest.mark.parametrize("name", tables.SOURCES)
def test_schemas_and_analyses_are_the_reference_ones_and_the_coin(name, shared):
    reference = shared / ("tables/hard" if name in ("acs", "pbc") else "tables")
    ours, theirs = (
        json.loads((folder / f"{name}.schema.json").read_bytes())["fields"]
        for folder in (FOLDER, reference)
    )
    assert ours[:-1] == theirs
    assert [field["name"] for field in ours] == [*tables.SOURCES[name].columns.split(), "coin"]
    wanted = json.loads((reference / f"{name}.analyses.json").read_bytes())
    declared = yaml.safe_load((FOLDER / f"{name}.declared.yaml").read_bytes())
    for analysis in declared:
        analysis.pop("name", None)
    assert declared[:-1] == wanted["declared"] + wanted["further"]


def test_nhanes_is_the_reference_table(tmp_path, shared):
    tables.fetch("nhanes", tmp_path / "nhanes.csv")
    paths = tmp_path / "nhanes.csv", shared / "tables/nhanes.csv.gz"
    pd.testing.assert_frame_equal(*map(pd.read_csv, paths))


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_acs_is_the_reference_table_whatever_its_line_ends(end, tmp_path, shared):
    content = gzip.decompress((shared / "tables/hard/national2019.csv.gz").read_bytes())
    (tmp_path / "national2019.csv").write_bytes(content.replace(b"\n", end))
    tables.fetch("acs", tmp_path / "acs.csv", nist=str(tmp_path))
    paths = tmp_path / "acs.csv", shared / "tables/hard/acs.csv.gz"
    pd.testing.assert_frame_equal(*map(pd.read_csv, paths))


def test_an_absent_or_changed_acs_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(ValueError, match=r"could not be read.*acs_dir"):
        tables.read_acs(str(tmp_path))
    (tmp_path / "national2019.csv").write_text("PUMA\n")
    with pytest.raises(ValueError, match=r"digest differs.*acs_dir"):
        tables.read_acs(tmp_path.as_uri())


def test_a_wheel_with_another_digest_is_never_opened(tmp_path):
    (tmp_path / "rdatasets.whl").write_bytes(b"not the published file")
    with pytest.raises(ValueError, match="digest differs"):
        tables.read("cps", tmp_path / "rdatasets.whl")


def test_the_coin_is_exactly_independent_of_the_rows():
    tossed = tables.with_coin(pd.DataFrame({"x": [1, 1, 2]}))
    assert pd.crosstab(tossed.x.to_numpy(), tossed.coin.to_numpy()).to_numpy().tolist() == [
        [2, 2],
        [1, 1],
    ]
