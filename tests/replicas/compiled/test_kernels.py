import sys
from importlib import import_module, invalidate_caches

import pytest

from dipstick.replicas import compiled

HEADER = "from dipstick.replicas.compiled import kernel\n"
INNER = HEADER + "@kernel\ndef inner():\n    return {}\n"
OUTER = HEADER + "from {}.called import inner\n@kernel\ndef outer():\n    return inner()\n"


@pytest.mark.parametrize("home", ["own", "common"])
def test_an_edit_to_a_kernel_reaches_its_callers_in_other_files(home, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(compiled, "_SHARED", tmp_path / "common")
    for package in "own", "common":
        (tmp_path / package).mkdir()
    (tmp_path / "own/calling.py").write_text(OUTER.format(home))
    for value in 1, 22:
        (tmp_path / home / "called.py").write_text(INNER.format(value))
        invalidate_caches()
        compiled._digest.cache_clear()
        assert import_module("own.calling").outer() == value
        for name in {home, f"{home}.called", "own", "own.calling"}:
            del sys.modules[name]
