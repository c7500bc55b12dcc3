import csv
import json

import numpy as np
import pytest

import dipstick
from dipstick.pooling import display
from dipstick.pooling.plots import draw_forest

TERMS = ["=1+1", "@a", "<b>$5 & $6_%</b>", "red\x1b[31m\nline", "Intercept"]


@pytest.fixture
def result():
    return dipstick.combine(
        np.outer([13, 14, 15, 16, 17], [1] * 5), np.full((5, 5), 2), terms=TERMS
    )


def test_text_stays_text(result):
    report = result._report()
    terms = [row["term"] for row in csv.DictReader(display.as_csv(report).splitlines(True))]
    assert terms == ["'=1+1", "'@a", *TERMS[2:]]
    assert "&lt;b&gt;$5 &amp; $6_%" in result._repr_html_() and "<b>$" not in result._repr_html_()
    assert r"red\x1b[31m\nline" in repr(result)
    assert r"\textless{}b\textgreater{}\$5 \& \$6\_\%" in display.as_latex(report)
    assert [row["term"] for row in json.loads(display.as_json(report))["table"]] == TERMS


def test_the_table_says_what_a_reader_needs(copies):
    text = " ".join(repr(dipstick.pool(copies, "ill ~ g", "binomial", n_original=600)).split())
    for phrase in ("T_p", "300 of 300", "ill = 1", "g = a", "k/n = 0.5", "synthesizer's bias"):
        assert phrase in text


def test_the_share_of_synthesis(result):
    assert result._report().synthesis_share[0] == pytest.approx(0.5 / 2.5)


def test_json_has_no_bare_infinity():
    text = display.as_json(dipstick.combine([1], [1], "ts")._report())
    row = json.loads(text, parse_constant=pytest.fail)["table"][0]
    assert (row["df"], row["b"], row["variance"]) == ("inf", None, 2)


def test_the_forest_plot_draws_the_intervals(result, tmp_path):
    axes = draw_forest(result._report()).axes[0]
    drawn = [segment[:, 0].tolist() for segment in axes.collections[0].get_segments()]
    assert drawn == result.table[["lower", "upper"]][:4].to_numpy().tolist()
    result.plot(tmp_path / "forest.svg")
    assert "<b>" not in (tmp_path / "forest.svg").read_text()


def test_a_label_that_no_font_has_gets_one_warning(tmp_path):
    result = dipstick.combine([1, 2], [1, 1], terms="年齢\U0002f9ff\U00030ede")
    with pytest.warns(UserWarning, match="No installed font has") as raised:
        result.plot(tmp_path / "forest.png")
    assert len(raised) == 1


@pytest.mark.parametrize("term", ["a;=1+1", "a\t=1+1", "a\r=1+1"])
def test_a_term_cannot_start_a_second_cell(term):
    text = display.as_csv(dipstick.combine([1, 2], [1, 1], terms=term)._report())
    assert f'\n"{term}",1.5,' in text
