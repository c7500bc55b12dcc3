from pathlib import Path

import pandas as pd
import pytest

HEALTH = ["poor", "fair", "good", "best"]


@pytest.fixture(scope="session")
def table():
    """Made by models/r/answers.R: a small survey with an outcome for every family."""
    frame = pd.read_csv(Path(__file__).parents[1] / "models" / "r" / "table.csv")
    return frame.assign(health=pd.Categorical(frame.health, HEALTH))
