from concurrent.futures.process import BrokenProcessPool

import numpy as np
import pytest

from dipstick.cli.main import main


def allocate(*_):
    np.empty(2**60, dtype=np.uint8)


def lose_worker(*_):
    raise BrokenProcessPool


@pytest.mark.parametrize("work", [allocate, lose_worker])
def test_running_out_of_memory_is_explained(work, monkeypatch, capsys):
    monkeypatch.setattr("dipstick.cli.options.dialect", work)
    with pytest.raises(SystemExit) as stopped:
        main(["pool", "copies", "--mean", "y"])
    assert stopped.value.code == 2
    assert "memory. Use fewer rows" in capsys.readouterr().err
