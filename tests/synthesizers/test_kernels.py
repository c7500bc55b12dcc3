import sys
from importlib import import_module, invalidate_caches

from dipstick.synthesizers import kernels

HEADER = "from dipstick.synthesizers.kernels import kernel\n"
INNER = HEADER + "@kernel\ndef inner():\n    return {}\n"
OUTER = HEADER + "from called.code import inner\n@kernel\ndef outer():\n    return inner()\n"


def test_an_edit_to_a_kernel_of_another_package_reaches_its_callers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for package in "called", "calling":
        (tmp_path / package).mkdir()
    (tmp_path / "calling/code.py").write_text(OUTER)
    for value in 1, 22:
        (tmp_path / "called/code.py").write_text(INNER.format(value))
        invalidate_caches()
        kernels._digest.cache_clear()
        assert import_module("calling.code").outer() == value
        for name in "called", "called.code", "calling", "calling.code":
            del sys.modules[name]
