"""One name has one meaning, and the source can be read in one direction."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import dipstick


def test_no_two_classes_share_a_name():
    sources = (path.read_text("utf-8") for path in Path(dipstick.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_module_imports_itself_through_others():
    """The import contract compares siblings, and so misses a circle through an `__init__`."""
    graph = grimp.build_graph("dipstick", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
