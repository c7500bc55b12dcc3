import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report.results import CELL, DisparityResults
from dipstick.papers.nombo_charest.comparison import KEY, PUBLISHED
from dipstick.papers.nombo_charest.conclusions import CLAIMS
from dipstick.papers.overview.judging import judge, reproduction, write_claims
from dipstick.papers.report.claims import Range, WeighedTest, outlook
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.results import Results
from dipstick.papers.report.verdicts import tally_row
from dipstick.render.numbers import significant

TOO_FEW = "not enough replications"
ABLATED = next(number for number, claim in enumerate(CLAIMS) if claim.ablation == "frozen_seeds")
ERRATUM = next(number for number, claim in enumerate(CLAIMS) if claim.erratum)


def like_the_paper(replications=1000, variant="default", **changes):
    """A summary that holds the published values, with those of some measures replaced."""
    cells = read_table(PUBLISHED)[[*KEY, "value"]]
    cells["value"] = cells.measure.map(changes).fillna(cells.value)
    mcse = (cells.value.abs() + 1e-6) / math.sqrt(replications)
    return cells.assign(mcse=mcse, replications=replications, variant=variant, m=5)


def inference(folder, *summaries, rows=10_000):
    """Writes the inference study's files, and gives the verdict on each claim."""
    (folder / "inference").mkdir(exist_ok=True)
    config = {"preset": "made-up", "inference": {"rows": rows, "copies": [5]}}
    (folder / "config.json").write_text(json.dumps(config))
    pd.concat(summaries).to_csv(folder / "inference/summary.csv", index=False)
    pd.concat(summaries).assign(rule="tp").to_csv(folder / "inference/cells.csv", index=False)
    judge("inference", Results(folder))
    return verdicts(reproduction("inference", Results(folder)))


def verdicts(paper):
    return paper.tests[paper.tests.deciding].verdict.tolist()


def tally(paper):
    return list(map(int, tally_row("", paper.published, paper.cells.verdict)[1:]))


def disparity(folder, images="MNIST", replicates=2, settings=("minority_10",), slopes=(0.5, 1.1)):
    """Models that scatter about the published errors, for both pairs of methods."""
    methods = pd.DataFrame(comparison.PUBLISHED_AS.items(), columns=["ours", "model"])
    cells = comparison.read_published().query("table not in (2, 6) and setting in @settings")
    wide = cells.pivot(index=CELL, columns="measure", values="value").reset_index().merge(methods)
    pate = wide.teachers > 0
    wide = wide.assign(model=wide.ours, size_slope=np.where(pate, slopes[1], slopes[0]))
    models = pd.concat([wide.assign(focus_kept=1.0 - pate, status="ok")] * replicates)
    measures = ["size_rmse", "recall_trmse"]
    models[[*measures, "size_slope"]] *= np.random.default_rng(0).normal(1, 1e-4, (len(models), 3))
    long = models.melt(CELL, measures, "measure").groupby([*CELL, "measure"]).value
    summary = long.agg(value="mean", sd="std", models="count").reset_index()

    config = {"methods": [*methods.ours], "epsilons": [0.5, 5, 15, math.inf], "focus": 8, "sets": 2}
    config |= {"settings": settings, "dpwgan": {"width": 256}, "pategan_2018": {"width": 128}}
    teachers = {m: dict.fromkeys(settings, 10 if "pate" in m else None) for m in methods.ours}
    about = {"images": images, "train_rows": 50_000, "test_rows": 10_000, "teachers": teachers}
    study = folder / "disparity"
    study.mkdir(exist_ok=True)
    (study / "about.json").write_text(json.dumps(about | {"config": config}))
    classes = models.assign(**{"class": 8, "real_size": 500})
    tables = {"summary": summary, "models": models, "classes": classes, "training": models}
    for name, table in (tables | {"likely_authors": models[:0]}).items():
        table.to_csv(study / f"{name}.csv", index=False)
    judge("disparity", Results(folder))
    return reproduction("disparity", Results(folder))


@pytest.mark.parametrize(
    ("interval", "holds", "fails"),
    [
        ((-1, 1), True, False),
        ((4, 6), False, False),
        ((6, 7), False, True),
        ((-9, 9), False, False),
        ((math.nan, math.nan), False, False),
    ],
)
def test_an_interval_decides_only_from_one_side(interval, holds, fails):
    inside, outside = Range(-5, 5), Range(-5, 5, outside=True)
    assert (inside.holds(*interval), inside.fails(*interval)) == (holds, fails)
    assert (outside.fails(*interval), outside.holds(*interval)) == (holds, fails)


def test_the_published_values_pass_every_test_but_the_erratum(tmp_path):
    expected = ["explained" if claim.erratum else "reproduced" for claim in CLAIMS]
    assert inference(tmp_path, like_the_paper()) == expected


def test_an_erratum_explains_only_a_figure_that_we_match(tmp_path):
    assert inference(tmp_path, like_the_paper(relative_bias_pct=-40))[ERRATUM] == "not reproduced"


def test_passing_a_test_that_the_papers_own_figure_fails_is_no_reproduction(tmp_path):
    assert inference(tmp_path, like_the_paper(relative_bias_pct=-3.5))[ERRATUM] == "not reproduced"
    test = where(Results(tmp_path).table("claims"), claim=CLAIMS[ERRATUM].text, deciding=True)
    assert test.published.item() < -5
    assert "do not reproduce its table" in test.remark.item()


def test_an_ablation_explains_only_if_it_passes_the_test(tmp_path):
    ours = like_the_paper(ratio_bias_pct=100)
    assert inference(tmp_path, ours)[ABLATED] == "not reproduced"
    assert inference(tmp_path, ours, like_the_paper(500, "frozen_seeds"))[ABLATED] == "explained"
    no_effect = like_the_paper(500, "frozen_seeds", ratio_bias_pct=100)
    assert inference(tmp_path, ours, no_effect)[ABLATED] == "not reproduced"


def test_absent_or_scarce_cells_decide_nothing(tmp_path):
    assert set(inference(tmp_path, like_the_paper(2, coverage_pct=100))) == {TOO_FEW}
    assert set(inference(tmp_path, like_the_paper(), rows=1000)) == {TOO_FEW}
    assert inference(tmp_path, where(like_the_paper(), simulation="normal"))[0] == TOO_FEW


def test_an_undecided_claim_is_decided_by_as_many_runs_as_it_says(tmp_path):
    assert inference(tmp_path, like_the_paper(20))[0] == TOO_FEW
    tests = where(Results(tmp_path).table("claims"), claim=CLAIMS[0].text)
    needed = int(tests.needed.max())
    assert tests.aside[0].startswith(f"About {needed} replications a cell would decide it")
    assert inference(tmp_path, like_the_paper(needed))[0] == "reproduced"
    assert inference(tmp_path, like_the_paper(int(0.7 * needed)))[0] == TOO_FEW


def test_a_test_that_is_heading_for_failure_decides_a_claim_sooner():
    test = WeighedTest("", Range(low=0), 1, 1, -1, 3, 2, TOO_FEW, "", needed=600)
    failing = replace(test, value=-1, needed=3, doubtful=True)
    assert outlook([test, replace(test, needed=3)], "models").startswith("About 600 models")
    assert outlook([test, failing], "models").startswith("About 3 models")


def test_one_failure_outweighs_absent_cells(tmp_path):
    ours = where(like_the_paper(coverage_pct=50), simulation="binary")
    assert inference(tmp_path, ours)[0] == "not reproduced"
    assert Results(tmp_path).table("claims").query("deciding").value.iloc[0] == 50


def test_ganev_is_compared_on_the_cells_that_we_ran_each_counted_once(tmp_path):
    paper = disparity(tmp_path)
    assert verdicts(paper)[:3] == ["reproduced"] * 3
    assert paper.tests.aside[0] == "Under real privacy: reproduced."
    private = where(DisparityResults(tmp_path / "disparity").verdicts, pair="real privacy").iloc[0]
    assert paper.tests.remark[0].startswith(f"The private GANs give {significant(private.value)} (")
    for test in paper.tests[:3].itertuples():
        assert test.published == pytest.approx(test.value, rel=1e-3)
    # Sixteen cells of Table 3, two of which Table 6 prints again.
    assert tally(paper) == [168, 18, 18, 0, 0]
    assert verdicts(disparity(tmp_path, slopes=(1.1, 0.5)))[1] == "not reproduced"


def test_ganev_needs_two_models_and_the_papers_data(tmp_path):
    assert set(verdicts(disparity(tmp_path, replicates=1))) == {TOO_FEW}
    other = disparity(tmp_path, images="Fashion-MNIST")
    assert set(verdicts(other)) == {TOO_FEW}
    assert tally(other)[1] == 0


def test_ganev_without_the_likely_originals(tmp_path, monkeypatch):
    monkeypatch.delitem(comparison.PUBLISHED_AS, "dpwgan")
    monkeypatch.delitem(comparison.PUBLISHED_AS, "pategan_2018")
    paper = disparity(tmp_path)
    assert set(verdicts(paper)) == {TOO_FEW}
    assert tally(paper)[:2] == [168, 0]


def test_both_files_hold_every_claim(tmp_path):
    inference(tmp_path, like_the_paper(ratio_bias_pct=100), like_the_paper(500, "frozen_seeds"))
    disparity(tmp_path)
    write_claims(tmp_path)
    markdown = (tmp_path / "claims.md").read_text("utf-8")
    claims = pd.read_csv(tmp_path / "claims.csv").claim.unique()
    assert len(claims) == len(CLAIMS) + 4
    assert markdown.startswith("# Results\n")
    assert all(claim in markdown for claim in claims)
    assert "Of the 1,248 published cells we cover 1,098." in markdown
    assert "may be due to size" in markdown
    assert "With frozen seeds we get 54,347" in markdown
