import pytest
from markupsafe import Markup

from dipstick.render import page

LONG = "a_column_name_without_spaces_" * 8


def test_a_page_of_long_names_and_wide_tables_is_sound(browse, tmp_path):
    path = tmp_path / "page.html"
    wide = page.table([LONG, *"abcdefghijklmnop"], [[LONG, *["1,234.567"] * 16]])
    blocks = page.paragraph(LONG), page.folded(LONG, wide, Markup(f"<pre>{LONG}</pre>"))
    path.write_text(page.page(LONG, *blocks), encoding="utf-8")
    assert browse(path).inner_text("h1") == LONG


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<a href="#nowhere">x</a>', "dead link #nowhere"),
        ('<a href="absent.csv">x</a>', "dead link absent.csv"),
        ('<details><div style="width: 600px">x</div></details>', "overflows at 390"),
        ("<script>undefinedFunction()</script>", "undefinedFunction"),
        ('<img src="other.png">', "needs file:"),
    ],
)
def test_the_browser_finds_each_kind_of_fault(browse, tmp_path, html, fault):
    (tmp_path / "page.html").write_text(html)
    with pytest.raises(AssertionError, match=fault):
        browse(tmp_path / "page.html")
