from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from dipstick.coverage import check_page, verdicts
from dipstick.coverage.rehearsal import rehearse
from dipstick.privacy.budget import Budget
from dipstick.releases.request import Request
from dipstick.tables.schema import load_schema


def request(schema, *analyses, method="moments", copies=3):
    return Request(load_schema(schema), Budget(4, 1e-6), copies, method, analyses)


def test_a_kept_slope_covers_and_a_clipped_one_is_called_biased(frame, schema):
    honest = verdicts.judge(rehearse(frame, [request(schema, "y ~ x")], rehearsals=80).table)
    assert honest.truth.tolist() == pytest.approx(smf.ols("y ~ x", frame).fit().params.tolist())
    assert honest.coverage.min() > 88
    assert not honest.misleads.any()

    schema["fields"][1]["constraints"] = {"minimum": -1, "maximum": 1}
    with pytest.warns(UserWarning, match="clipped"):
        clipped = rehearse(frame, [request(schema, "y ~ x")], rehearsals=10)
    slope = verdicts.judge(clipped.table).iloc[1]
    # For uniform x cut to half its range, cov(x, cut x) / var(cut x) is 11/8.
    assert (slope.verdict, slope.bias) == ("biased", pytest.approx(3 / 8, abs=0.04))


def test_a_subgroup_that_no_analysis_declares_is_caught(frame, schema):
    candidate = request(schema, "y ~ 1", method="marginals")
    rehearsal = rehearse(frame, [candidate], subgroups=["g=b"], rehearsals=10)
    everyone, subgroup = verdicts.judge(rehearsal.table).itertuples()
    assert subgroup.truth == pytest.approx(frame.y[frame.g == "b"].mean())
    assert (everyone.misleads, subgroup.verdict) == (False, "biased")
    assert "between 'g' and 'y'" in rehearsal.cautions[0]
    with pytest.raises(ValueError, match="None, NA, b"):
        rehearse(frame, [candidate], subgroups=["g=c"])


def test_failed_fits_are_counted_explained_and_drawn(frame, schema):
    rehearsal = rehearse(frame, [request(schema, "y ~ C(k)")], rehearsals=3)
    judged = verdicts.judge(rehearsal.table)
    assert set(judged.verdict) == {"fits fail"}
    assert set(judged.failed) == {3}
    assert judged.original_width.notna().all()
    assert "levels that the stand-in lacks" in check_page.render(rehearsal, judged)


def test_a_candidate_does_not_depend_on_the_others_and_means_are_the_default(frame, schema):
    alone = rehearse(frame, [request(schema)], rehearsals=2).table
    both = rehearse(frame, [request(schema, copies=2), request(schema)], rehearsals=2).table
    pd.testing.assert_frame_equal(alone, both[both.copies == 3].reset_index(drop=True))
    assert alone.truth.tolist() == pytest.approx(frame[["y", "x", "k"]].mean().tolist())


def test_the_page_keeps_a_stewards_text_as_text():
    levels = ["a", "<script>$x$"]
    schema = {"fields": [{"name": name, "constraints": {"enum": levels}} for name in "yg"]}
    frame = pd.DataFrame(np.random.default_rng(0).choice(levels, (2000, 2)), columns=["y", "g"])
    rehearsal = rehearse(frame, [request(schema, "y ~ g")], rehearsals=2)
    html = check_page.render(rehearsal, verdicts.judge(rehearsal.table))
    assert "<script>" not in html
    for text in ("&lt;script&gt;", "(binomial)", "not private", "<img"):
        assert text in html


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "covers"),
        ({"width": 6}, "wide"),
        ({"coverage": 89}, "unclear"),
        ({"fitted": 20}, "unclear"),
        ({"coverage": 70}, "biased"),
        ({"coverage": 70, "unbiased_coverage": 72}, "too narrow"),
        ({"coverage": 80, "original_coverage": 78}, "bad model"),
        ({"failed": 20}, "fits fail"),
    ],
)
def test_verdicts(changes, expected):
    term = {"fitted": 200, "failed": 0, "width": 2, "original_width": 1}
    term |= dict.fromkeys(["coverage", "unbiased_coverage", "original_coverage"], 95)
    assert verdicts.verdict(SimpleNamespace(**term | changes)) == expected


def test_the_recommended_m_is_the_narrowest_that_does_not_mislead():
    judged = pd.DataFrame(
        {"method": "moments", "epsilon": 1, "copies": [2, 5, 20], "width_ratio": [4, 2, 1.5]}
    ).assign(verdict=["covers", "covers", "biased"], misleads=[False, False, True])
    (advice,) = verdicts.recommendations(judged)
    assert "recommended m = 5" in advice


def test_a_constant_column_does_not_spoil_the_recommendation(frame, schema):
    frame = frame.assign(k=3)
    assert rehearse(frame, [request(schema)], rehearsals=2).table.analysis.nunique() == 2
    table = rehearse(frame, [request(schema, "k ~ 1", "y ~ 1")], rehearsals=2).table
    assert verdicts.compare(verdicts.judge(table)).width_ratio.item() < 10


def test_a_columns_name_is_never_run_as_a_formula(frame, schema, tmp_path):
    name = f"y` ~ I(open({str(tmp_path / 'ran')!r}, 'w').tell() + x) + `x"
    schema["fields"][3]["name"] = name
    rehearse(frame.rename(columns={"k": name}), [request(schema)], rehearsals=2)
    assert not (tmp_path / "ran").exists()
