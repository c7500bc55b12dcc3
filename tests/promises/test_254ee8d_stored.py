import json
import shutil
from shlex import split

import pandas as pd
import pytest
import yaml

from dipstick.papers.ganev.record import unpack_disparity
from dipstick.runs.record import Record
from dipstick.runs.record.reading import replications, unpack_inference

ANALYSES = {
    "logistic": '--formula "ill ~ y + C(dose)" --family binomial --exponentiate',
    "counts": '--formula "`@visits` ~ I(born - 1975)" --family poisson --robust',
    "subgroup": """--formula "y ~ log(`blood sugar` + 1) + I(seen - '2020-01-01')"
        --subgroup born>=1960""",
    "mean": "--mean y",
}


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_release_of_format_2_gives_the_answers_that_it_gave(command, later, analysis, zipped):
    source = shutil.copytree(later / "tailored", "release")
    source = shutil.make_archive("release", "zip", source) if zipped else source
    now = json.loads(command("pool", source, *split(ANALYSES[analysis]), "--format", "json"))
    then = json.loads((later / f"pooled/{analysis}.json").read_bytes())
    assert now.keys() >= then.keys()
    for key in "support", "rule", "copies", "n_copy", "exponentiated":
        assert now[key] == then[key]
    now, then = pd.DataFrame(now["table"]), pd.DataFrame(then["table"])
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-6)


def assert_has_rows(path, stored_path, keys):
    then = pd.read_csv(stored_path)
    now = then[keys].merge(pd.read_csv(path))
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-4, check_dtype=False)


def test_a_part_s_blocks_open_whole(later, tmp_path):
    record = Record(later / "parts")
    assert [entry.block.synthesizer for entry in record.blocks] == ["tailored", "aim"]
    (path,) = (later / "parts").glob("*.parquet")
    keys = ["synthesizer", "replication", "estimand"]
    then = pd.read_parquet(path).sort_values(keys, ignore_index=True)
    now = replications(record).sort_values(keys, ignore_index=True)
    pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False)

    unpack_inference(record, tmp_path)
    assert_has_rows(tmp_path / "cells.csv", later / "unpacked/cells.csv", ["synthesizer"])
    keys = ["synthesizer", "estimand", "rule", "measure"]
    assert_has_rows(tmp_path / "summary.csv", later / "unpacked/summary.csv", keys)


def test_a_part_s_image_gan_opens_whole(configure, later, tmp_path):
    record, (index,) = Record(later / "parts"), (later / "parts").glob("*.json")
    (then,) = json.loads(index.read_bytes())["fits"]
    (fit,) = record.fits.values()
    assert (fit.settings, fit.scores) == (then["settings"], then["scores"])

    presets = yaml.safe_load((later / "config.yaml").read_bytes())["presets"]
    study = configure(preset="mine", presets={"mine": presets["record"]})
    unpack_disparity(record, study, tmp_path)
    keys = ["setting", "model", "epsilon", "replicate"]
    assert_has_rows(tmp_path / "models.csv", later / "unpacked/models.csv", keys)
