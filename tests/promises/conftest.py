from pathlib import Path

import pytest

from dipstick.cli.main import main


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).parent / "stored"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `dipstick` in an empty folder, require success, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert not stop.value.code, printed.err
        return printed.out

    return run


@pytest.fixture(scope="session")
def later(stored):
    return stored / "254ee8d"
