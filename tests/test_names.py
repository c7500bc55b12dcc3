"""One name has one meaning."""

import re
from collections import Counter
from pathlib import Path

import dipstick


def test_no_two_classes_share_a_name():
    sources = (path.read_text("utf-8") for path in Path(dipstick.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []
