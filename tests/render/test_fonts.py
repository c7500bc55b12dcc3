import io
import warnings

import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from dipstick.render import canvas


@pytest.fixture
def installed(monkeypatch):
    """Stand in for the machine's fonts."""
    canvas._cover.cache_clear()
    yield lambda *paths: monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    canvas._cover.cache_clear()


def picture(label):
    figure = Figure(figsize=(2, 1))
    figure.subplots().set_yticks([0.5], [label])
    with canvas.legible(figure):
        figure.savefig(buffer := io.BytesIO(), format="raw")
    return buffer.getvalue()


def test_an_installed_font_draws_what_the_usual_one_lacks(installed):
    # Two letters that, of matplotlib's fonts, STIX has and DejaVu Sans lacks.
    installed(font_manager.findfont("STIXGeneral"))
    with warnings.catch_warnings(action="error"):
        assert picture("𝒜") != picture("𝒞")


def test_characters_that_no_font_has_get_one_warning_with_the_remedy(installed):
    installed()
    with pytest.warns(UserWarning, match="No installed font has 年, 齢.*fonts-noto-cjk") as caught:
        picture("年齢")
    assert len(caught) == 1


def test_an_svg_leaves_its_words_to_the_browser(installed):
    installed()
    with warnings.catch_warnings(action="error"):
        with canvas.canvas("年齢") as figure:
            figure.subplots().set_xlabel("年齢")
        assert "年齢" in canvas.svg(figure).decode()
