"""Drawing from part of the paper's grid, as the record holds it."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from dipstick.papers.ganev.images import Facts
from dipstick.papers.ganev.jobs import kept_shares
from dipstick.papers.ganev.report.tables import SAY, fullest_settings
from dipstick.papers.ganev.summary import summarise
from dipstick.papers.overview.judging import judge
from dipstick.papers.report.catalogue import GANEV
from dipstick.papers.report.exhibits import exhibit
from dipstick.papers.report.results import Results

MNIST = Facts("MNIST", list(range(10)), 8, 50_000, 10_000)
SETTINGS = ["minority_10", "majority_10"]
BY_LABEL = {item.label: item for item in GANEV}


def made_up(folder, configured, width=256):
    """Two models a cell and no sweep; `majority_10` has DP-WGAN without privacy alone."""
    study = configured.disparity.model_copy(update={"settings": SETTINGS, "models": 2})
    study = study.model_copy(update={"dpwgan": study.dpwgan.model_copy(update={"width": width})})
    rng, real, fits = np.random.default_rng(0), {}, {}
    for setting in SETTINGS:
        shares = kept_shares(setting, 8, [*range(8), 9])
        sizes = [round(5000 * shares[label]) for label in range(10)]
        real[setting] = {"sizes": [sizes], "recalls": [[0.9] * 10]}
    for name, fit in study.fits().items():
        usual = fit.options.get("teachers") == study.teachers(fit.setting, fit.model)
        plain = (fit.model, fit.epsilon) == ("dpwgan", math.inf)
        if usual and (fit.setting == "minority_10" or plain):
            sizes = real[fit.setting]["sizes"] * rng.uniform(0.8, 1.2, (2, 10))
            fits[name] = {
                **{"status": "ok", "seconds": 1, "rounds": 2, "spent_epsilon": fit.epsilon},
                **{"sizes": sizes, "recalls": rng.uniform(0.5, 0.9, (2, 10))},
                **{"snapshot_rounds": [1, 2], "snapshot_sizes": sizes},
            }
    summarise(study, MNIST, real, fits, folder / "disparity")
    (folder / "config.json").write_text(json.dumps({"preset": "record"}))
    judge("disparity", Results(folder))
    return Results(folder).disparity


@pytest.fixture(scope="module")
def results(tmp_path_factory, configure):
    return made_up(tmp_path_factory.mktemp("partial"), configure(preset="record"))


def text(label, results):
    drawn = exhibit(BY_LABEL[label], Results(results.folder.parent))
    notes = [words.get_text() for words in drawn.figure.texts] if drawn.figure else []
    return " ".join([*notes, *drawn.blocks]).replace("\n", " ")


@pytest.mark.parametrize("label", BY_LABEL)
def test_every_item_says_what_it_lacks(results, label):
    shown = text(label, results)
    assert "Not in this run: " in shown
    assert ("Cells not run: 18 of the " in shown) == ("majority_10" in BY_LABEL[label].settings)
    assert ("Teachers not run" in shown) == (label in ("Table 6", "Figure 4"))


def test_the_price_of_privacy_is_the_loss_beyond_that_without_it(results):
    rows = exhibit(BY_LABEL["Table D"], Results(results.folder.parent)).data
    values = rows.query("model == 'mixture'").set_index(["measure", "epsilon"]).value
    added = values["Loss of recall", 5] - values["Loss of recall", math.inf]
    assert values["Loss of recall that privacy adds", 5] == pytest.approx(added)


def test_a_sweep_names_the_teachers_of_its_own_settings(results):
    assert set(results.sweep(results.summary, "pategan_private", ["minority_10"]).arm) == {"1,000"}
    assert results.sweep(results.summary, "pategan_private", ["balanced"]).empty
    assert "(no guarantee): 1, 50, 100." in SAY.unswept(results, SETTINGS)
    assert "private: 1, 10, 50, 100." in SAY.unswept(results, SETTINGS)


def test_the_headline_averages_every_method_over_the_same_settings(results):
    assert fullest_settings(results.main(results.models)) == ["minority_10"]
    assert fullest_settings(results.models[:0]) == []


def test_a_place_without_a_model_has_no_panel(results):
    figure = exhibit(BY_LABEL["Figure 2"], Results(results.folder.parent)).figure
    assert [ax.get_title("left") for ax in figure.axes] == [
        "DP-WGAN",
        "DP-WGAN, calibrated",
        "",
        "",
    ]


def test_the_article_says_what_the_verdicts_rest_on(results, write_article, browse):
    path = write_article(Results(results.folder.parent), "disparity", without=["ganev"])
    shown = browse(path).inner_text("article")
    assert "7 settings (Minority 10%), at ε = 0.5, 5, 15, ∞. Real privacy: 1 of" in shown
    assert "averaged over: Minority 10%." in shown
    assert "1,000 teachers share 500 images of the class cut to 10%, so about 61%" in shown
    assert "256 units wide" in shown
    assert "The real images give 0.90." in shown
    assert "At ε = 5, 15 and ∞, the 2018 PATE-GAN's noise flips" in shown
    assert "Nombo" not in shown


def scope(models):
    return SAY.scope(models).striptags()


def test_each_pair_has_its_own_scope(results):
    models = results.main(results.models)
    assert scope(models[models.model.isin(["dpwgan", "pategan_2018"])]) == (
        "Likely originals: 1 of the paper's 7 settings (Minority 10%), at ε = 0.5, 5, 15, ∞. "
        "Real privacy: 0 of the paper's 7 settings."
    )


def test_a_scope_counts_the_cells_of_a_ragged_grid(results):
    models = results.main(results.models)
    other = models[models.epsilon == 5].assign(setting="balanced")
    assert "at ε = 0.5, 5, 15, ∞, in 5 of those 8 cells." in scope(pd.concat([models, other]))


def test_narrower_networks_are_declared_beside_published_values(results, configure, tmp_path):
    assert "256 units wide" in text("Table A", results)
    assert "units wide" not in text("Table A", made_up(tmp_path, configure(preset="paper"), 1024))


def test_provenance_counts_the_models_that_there_are_and_not_those_asked_for(results):
    counted = exhibit(BY_LABEL["Table C5"], Results(results.folder.parent)).data
    assert set(counted["Models a cell"]) == {"2"}
    assert counted.Cells.tolist()[0] == 5
