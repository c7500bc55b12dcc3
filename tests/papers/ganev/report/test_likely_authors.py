import json

import numpy as np
import pytest

from dipstick.papers.ganev.images import Facts
from dipstick.papers.ganev.report.comparison import SUGGESTED_BY, read_published
from dipstick.papers.ganev.summary import summarise
from dipstick.papers.overview.judging import judge, reproduction
from dipstick.papers.report.catalogue import GANEV
from dipstick.papers.report.exhibits import exhibit
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results

PUBLISHED = read_published().rename(columns={"model": "published_model"})
GRID = {"settings": ["majority_25"], "methods": ["dpwgan"], "epsilons": [0.5]}


def scores(miss, loss):
    fitted = {"status": "ok", "snapshot_rounds": [], "snapshot_sizes": np.empty((0, 10))}
    return fitted | {"sizes": [[1000 + miss] * 10], "recalls": [[0.9 - loss] * 10]}


def test_the_variant_explains_a_cell_off_the_list_and_never_replaces_ours(
    configure, tmp_path, words
):
    study = configure(preset="record", disparity=GRID).disparity
    real = {"majority_25": {"sizes": [[1000] * 10], "recalls": [[0.9] * 10]}}
    # The variant's models match the paper's 2,039 and 0.829, and ours have half its errors.
    fits = {
        name: scores(2039 * share, 0.829 * share)
        for name in study.fits()
        for share in [(1 if "likely" in name else 0.5) + int(name[-1]) / 1000]
    }
    fits["majority_25/dpwgan_likely_authors/epsilon0.5/2"] = {"status": "failed"}
    facts = Facts("MNIST", list(range(10)), 8, 50_000, 10_000)
    summarise(study, facts, real, fits, tmp_path / "disparity")
    (tmp_path / "config.json").write_text(json.dumps({"preset": "record"}))
    judge("disparity", results := Results(tmp_path))

    cells = where(results.disparity.comparison, models=5)
    assert cells[["measure", "verdict", "likely_verdict", "explanation"]].values.tolist() == [
        ["size_rmse", "differs", "agrees", "suggested the variant"],
        ["recall_trmse", "differs", "agrees", "explained"],
    ]
    assert (reproduction("disparity", results).cells.explanation == "explained").sum() == 1
    (item,) = (item for item in GANEV if item.label == "Table A")
    shown = words(*exhibit(item, results).blocks)
    assert "All 2 1 0 0 0 1" in shown and "5 and 2 yes" in shown
    assert "DP-WGAN with original_stop = true; 1 fit gave no model" in shown


def test_a_hypothesis_changes_only_its_own_fits(configure):
    plain = configure(preset="record", disparity={"likely_authors": None}).disparity.fits()
    fits = configure(preset="record").disparity.fits()
    assert {name: fits[name] for name in plain} == plain and len(fits) == len(plain) + 21
    ours = plain["minority_25/dpwgan/epsilon0.5/0"]
    stopped = "minority_25/dpwgan_likely_authors/epsilon0.5/0"
    assert "original_stop" not in ours.options
    assert fits[stopped].options == ours.options | {"original_stop": True}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"changes": {"widht": 9}}, "wide_dpwgan.changes: 'widht' is unknown; choose from width"),
        ({"changes": {"width": 0}}, "wide_dpwgan.changes.width: Input should be greater"),
        ({"epsilons": [0.5]}, "wide_dpwgan shares a cell with stopping"),
    ],
)
def test_a_bad_hypothesis_is_refused(configure, change, message):
    wide = {"method": "dpwgan", "changes": {"width": 9}, "settings": ["balanced"], "epsilons": [5]}
    change = wide | {"models": 1} | change
    with pytest.raises(ValueError, match=message):
        configure(preset="record", disparity={"likely_authors": {"wide_dpwgan": change}})


def test_every_entry_of_the_list_names_published_cells():
    for entry in SUGGESTED_BY:
        named = PUBLISHED[PUBLISHED[list(entry)].isin(entry).all(axis=1)]
        assert all(set(named[column]) == set(values) for column, values in entry.items())
