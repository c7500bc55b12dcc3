import re

import numpy as np
import pytest

from dipstick.render import canvas, plots
from dipstick.render.style import series


def draw():
    with canvas.canvas("Costs in $ and $<b>", "A long note. " * 30) as figure:
        for ax in canvas.panels(figure, ["a", "b"]):
            plots.reference(ax, 95, "Nominal")
            plots.curve(ax, series(0), "DPGAN", [0, 1], [90, 95], [85, 90], [95, 99])
    return figure


def test_a_figure_holds_its_words_and_redraws_to_the_same_bytes(tmp_path):
    for name in ("one.a", "two.a"):
        canvas.save(draw(), tmp_path / name)
    for suffix in ("pdf", "svg"):
        one, two = ((tmp_path / f"{name}.a.{suffix}").read_bytes() for name in ("one", "two"))
        assert one == two
    assert "Costs in $ and $&lt;b&gt;" in one.decode()
    assert len(list(tmp_path.iterdir())) == 4


def test_words_and_panels_do_not_overlap():
    figure = draw()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["DPGAN", "Nominal"]
    boxes = [part.get_tightbbox() for part in (*figure.texts, legend, *figure.axes)]
    for position, box in enumerate(boxes):
        assert box.count_overlaps(boxes[position + 1 :]) == 0
        assert figure.bbox.count_contains(box.corners()) == 4


def test_the_legend_keeps_its_order_when_the_first_panel_lacks_curves():
    with canvas.canvas("") as figure:
        for ax, labels in zip(
            figure.subplots(3), (["10"], ["1", "10", "50"], ["100"]), strict=True
        ):
            for label in labels:
                ax.plot([0, 1], label=label)
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["1", "10", "50", "100"]


def test_lone_and_weak_points_get_bars():
    with canvas.canvas("") as figure:
        ax = figure.subplots()
        y = np.array([1.0, 2, 3, 4])
        plots.curve(ax, series(0), "", range(4), y, y - 1, y + 1, [False, False, True, False])
    _, bars = ax.collections
    assert [bar.tolist() for bar in bars.get_segments()] == [[[2, 2], [2, 4]], [[3, 3], [3, 5]]]


def test_one_wild_estimate_does_not_flatten_a_density():
    sample = np.append(np.random.default_rng(1).standard_normal(999), 1e9)
    with canvas.canvas("") as figure:
        ax = figure.subplots()
        plots.ridges(ax, series(0), {0: sample}, 0, 30)
    assert ax.get_xlim() == pytest.approx((-2.9, 2.9), abs=0.5)


def test_a_page_gets_the_panels_alone_and_the_note_as_text():
    figure = draw()
    cut, note = canvas.unframed(figure, canvas.svg(figure))
    assert note == ("A long note. " * 30).strip()
    _, top, _, height = map(float, re.search(rb'viewBox="([^"]*)"', cut)[1].split())
    edges = [(figure.get_figheight() - y / 72) * figure.dpi for y in (top + height, top)]
    title, footnote = (text.get_window_extent() for text in figure.texts)
    assert footnote.y1 <= edges[0] <= figure.axes[0].get_tightbbox().y0
    assert figure.legends[0].get_window_extent().y1 - 1 <= edges[1] <= title.y0


def test_a_title_and_a_note_of_wide_letters_stay_inside_the_figure():
    words = "COPULA-SHIRLEY 200; DP-WGAN 1,000; " * 6
    with canvas.canvas(words, words) as figure:
        pass
    assert len(figure.texts) == 2
    assert all(text.get_window_extent().x1 < figure.bbox.x1 for text in figure.texts)
