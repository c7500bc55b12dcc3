from html.parser import HTMLParser

from dipstick.render import page

HOSTILE = '<script>alert("x")</script>{0}&amp;'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_text_stays_text_in_every_block():
    cell = page.Entry(HOSTILE, HOSTILE, "bad", HOSTILE)
    simple = page.note, str
    parsed = Parsed(
        page.page(
            HOSTILE,
            *(block(HOSTILE) for block in simple),
            page.paragraph(HOSTILE, HOSTILE),
            page.folded(HOSTILE, page.bullets([HOSTILE])),
            page.table([HOSTILE, ""], [HOSTILE, [HOSTILE, cell]], caption=HOSTILE),
            page.image(b"<svg/>", HOSTILE),
        )
    )
    assert "script" not in parsed.tags
    assert parsed.texts.count(HOSTILE) == 14
    assert {("title", HOSTILE), ("alt", HOSTILE)} <= set(parsed.attributes)


def test_a_page_needs_no_other_file():
    html = page.page("Title", page.image(b"<svg/>", "A figure"))
    links = [value for name, value in Parsed(html).attributes if name in ("src", "href")]
    assert links == ["data:,", "data:image/svg+xml;base64,PHN2Zy8+"]
    assert ".dipstick table" in html
    assert "url(" not in html
