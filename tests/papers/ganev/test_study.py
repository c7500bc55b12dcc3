"""The study's steps in the workflow's order, on a small data set that is not MNIST."""

import json
import math
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from dipstick.papers.ganev.config import Disparity
from dipstick.papers.ganev.evaluation import evaluate
from dipstick.papers.ganev.images import from_idx
from dipstick.papers.ganev.mnist import locate
from dipstick.papers.ganev.summary import read_scores, summarise
from dipstick.papers.ganev.training import train
from dipstick.papers.overview.judging import judge
from dipstick.papers.report import exhibits
from dipstick.papers.report.results import Results
from dipstick.runs.storage import load_arrays, save_arrays

CONFIG = {
    "images": "mlxtend",
    "mnist_url": "http://127.0.0.1",
    "class_cap": 100,
    "focus": 8,
    "settings": ["mixed_minority"],
    "methods": ["dpwgan", "dpwgan_calibrated", "pategan_2018", "pategan_private", "mixture"],
    "epsilons": [5, math.inf],
    "delta": 1e-5,
    "models": 2,
    "sets": 2,
    "snapshots": 2,
    "dpwgan": {"width": 8, "epochs": 1, "critic_steps": 2, "batch": 16, "rate": 0.01, "clamp": 0.1},
    "pategan_2018": {
        **{"teachers": 2, "width": 8, "rounds": 4, "batch": 8, "rate": 0.01, "noise_scale": 2.42},
        "sweep": {"teachers": [1, 2], "epsilons": [5]},
        "longer": {"factor": 2, "settings": ["mixed_minority"], "epsilons": [5]},
    },
    "pategan_private": {
        **{"teachers": 1000, "rows_per_teacher": 100, "rounds": 4, "queries": 16, "rate": 0.2},
        "sweep": {"teachers": [500], "epsilons": [5]},
    },
}
STUDY = Disparity(**CONFIG)
WATCHED = STUDY.fits()["mixed_minority/pategan_2018/epsilon5.0_teachers2/0"]


@pytest.fixture(scope="module")
def images(write_bars, tmp_path_factory):
    return from_idx(locate(write_bars(tmp_path_factory.mktemp("bars<b>"))), 100, 8)


@pytest.fixture(scope="module")
def folder(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "disparity"
    real = evaluate([images.setting("mixed_minority", 1)], images)
    save_arrays(folder / "real/mixed_minority.npz", **real)
    for name, fit in STUDY.fits().items():
        if name == "mixed_minority/pategan_2018/epsiloninf_teachers2/0":
            fit = replace(fit, options=fit.options | {"rate": 1e38})
        save_arrays(folder / "sets.npz", **train(fit, images, 1, "cpu"))
        outcome = load_arrays(folder / "sets.npz")
        scores = evaluate(outcome.pop("sets"), images)
        save_arrays(folder / f"fits/{name}.npz", **outcome, **scores)
    config, fits = Disparity.model_validate_json(STUDY.model_dump_json()), STUDY.fits()
    scores = read_scores(folder / "real", STUDY.settings), read_scores(folder / "fits", fits)
    summarise(config, images.facts, *scores, folder)
    return folder


def test_summary_has_the_published_labels_and_counts_missing_fits(folder):
    summary = pd.read_csv(folder / "summary.csv", dtype=str, keep_default_na=False)
    assert " ".join(summary) == "setting model epsilon teachers measure value sd models"
    recall = summary[summary.measure == "recall_trmse"]
    assert recall[["model", "epsilon", "teachers", "models"]].agg(",".join, axis=1).tolist() == [
        "dpwgan,5,,2",
        "dpwgan,inf,,2",
        "dpwgan_calibrated,5,,2",
        "dpwgan_calibrated,inf,,2",
        "pategan_2018,5,2,2",
        "pategan_2018,inf,2,1",
        "pategan_2018,5,1,2",
        "pategan_private,5,6,2",
        "pategan_private,inf,6,2",
        "pategan_private,5,500,0",
        "mixture,5,,2",
        "mixture,inf,,2",
    ]
    missing = pd.read_csv(folder / "models.csv").query("status != 'ok'")
    assert missing.status.tolist() == ["failed", "skipped", "skipped"]
    assert missing.reason.str.contains("diverged|500 teachers").all()


def test_summaries_average_sets_then_describe_models(folder):
    cell = "model == 'dpwgan' and epsilon == 5"
    sets = pd.read_csv(folder / "sets.csv").query(cell)
    sizes, real = (sets[column].to_numpy().reshape(2, 2, 4) for column in ("size", "real_size"))
    assert (sizes.sum(2) == 250).all() and (sizes[:, 0] != sizes[:, 1]).any()
    errors = np.sqrt((real / 250 * (sizes - real) ** 2).sum(2)).mean(1)
    summary = pd.read_csv(folder / "summary.csv").query(cell + " and measure == 'size_rmse'")
    assert summary[["value", "sd"]].values[0] == pytest.approx([errors.mean(), errors.std(ddof=1)])
    losses = (sets.real_recall - sets.recall).to_numpy().reshape(2, 2, 4).mean(1)
    models = pd.read_csv(folder / "models.csv").query(cell)
    assert models.focus_loss.tolist() == pytest.approx(losses[:, 2])
    assert models.focus_excess.tolist() == pytest.approx(losses @ [-1 / 3, -1 / 3, 1, -1 / 3])
    classes = pd.read_csv(folder / "classes.csv").query(cell)
    assert classes["class"].tolist() == [2, 5, 8, 9]
    assert classes["size"].tolist() == pytest.approx(sizes.mean((0, 1)))
    assert classes.size_sd.tolist() == pytest.approx(sizes.mean(1).std(0, ddof=1))


def test_watching_a_run_for_longer_does_not_change_its_sets(images):
    watched = train(WATCHED, images, 1, "cpu")
    plain = train(replace(WATCHED, snapshots=1, longer=1), images, 1, "cpu")
    assert (watched["snapshot_rounds"], plain["snapshot_rounds"]) == ([2, 4, 6, 8], [4])
    np.testing.assert_array_equal(watched["sets"], plain["sets"])
    assert not np.array_equal(train(WATCHED, images, 2, "cpu")["sets"], plain["sets"])


def test_every_item_is_drawn_and_names_its_data(folder, images, words):
    (folder.parent / "config.json").write_text(json.dumps({"preset": "test", "disparity": CONFIG}))
    judge("disparity", results := Results(folder.parent))
    for item in results.items("disparity"):
        exhibits.write(item, results)
        shown, *_ = files = [results.folder / name for name in item.files]
        assert all(path.stat().st_size for path in files)
        assert "bars&lt;b&gt;" in shown.read_text() or exhibits.NOTHING in shown.read_text()
    (value,) = results.disparity.summary.query("model == 'dpwgan' and epsilon == inf").value[:1]
    table = words((folder / "tables/disparity_table_5.html").read_text())
    assert re.search(rf"DP-WGAN {value:.0f} \S+ paper 267 not run paper 501 ", table)
    assert "training diverged" in (folder / "tables/disparity_table_b.html").read_text()
    assert set(pd.read_csv(folder / "comparison.csv").verdict) == {"not run", "other data"}
    assert json.loads((folder / "about.json").read_text())["images"] == images.name


def test_more_models_and_settings_leave_the_old_fits_as_they_were():
    larger = Disparity(**CONFIG | {"models": 3, "settings": ["balanced", "mixed_minority"]})
    assert {name: larger.fits()[name] for name in STUDY.fits()} == STUDY.fits()
    assert len(larger.fits()) == 3 * len(STUDY.fits())


@pytest.mark.parametrize(
    "change",
    [
        {"modles": 2},
        {"epsilons": [0]},
        {"epsilons": [math.nan]},
        {"epsilons": [5, 5.0]},
        {"sets": 0},
    ],
)
def test_a_bad_config_is_refused(change):
    with pytest.raises(ValidationError, match=next(iter(change))):
        Disparity(**CONFIG | change)


def test_what_the_snakefile_imports_needs_no_numpy():
    names = "papers.ganev.config", "papers.ganev.mnist", "papers.report.catalogue"
    modules = ", ".join(f"dipstick.{name}" for name in names)
    code = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
