import pytest


@pytest.fixture
def one_core(monkeypatch):
    """Starting workers takes longer than a small check."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
