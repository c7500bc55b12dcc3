"""Our cells beside the published ones.

ganev.csv holds the numbers of Tables 1-6 in Georgi Ganev (2021), "DP-SGD vs PATE: Which Has Less
Disparate Impact on GANs?".
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment.measures import student
from dipstick.papers.ganev.report.results import CELL, DisparityResults, read_cells
from dipstick.papers.ganev.summary import over_models
from dipstick.papers.report.explanations import explain, listed
from dipstick.papers.report.verdicts import AGREES, DIFFERS, FEW_MODELS, NOT_RUN, OTHER_DATA

# The cells that suggested our settings, and then those that suggested a hypothesis. Each list was
# fixed before its models ran, and its cells never count as evidence.
_DPWGAN, _PATEGAN = ({"published_model": [f"published_{name}"]} for name in ("dpwgan", "pategan"))

TRIED: list[dict[str, list[Any]]] = [
    # Full-size trials were compared with these while we chose the likely originals.
    _DPWGAN | {"setting": ["balanced", "majority_10"]},
    _DPWGAN | {"setting": ["minority_10"], "epsilon": [5, 15, math.inf]},
    _DPWGAN | {"setting": ["minority_25"], "epsilon": [math.inf]},
    _PATEGAN | {"setting": ["balanced", "majority_10"], "epsilon": [0.5, 5], "teachers": [10]},
    _PATEGAN | {"setting": ["minority_10"], "epsilon": [5], "teachers": [10]},
    _PATEGAN | {"setting": ["balanced"], "epsilon": [5], "teachers": [1]},
]
SUGGESTED_BY: list[dict[str, list[Any]]] = [
    *TRIED,
    # An early stop: the sizes that an untrained generator's equal classes come close to.
    _DPWGAN | {"setting": ["majority_25"], "epsilon": [0.5], "measure": ["size_rmse"]},
]


PAPER_MODELS = 5
SWEEP_TABLES = (2, 6)
PUBLISHED_AS = {
    "dpwgan": "published_dpwgan",
    "dpwgan_calibrated": "published_dpwgan",
    "pategan_2018": "published_pategan",
    "pategan_private": "published_pategan",
}
PUBLISHED_LABELS = {
    "published_dpwgan": "DP-WGAN, published",
    "published_pategan": "PATE-GAN, published",
}
MARGIN = 0.25
"""The share of a published value by which ours may miss it and still agree."""


def read_published() -> pd.DataFrame:
    """Its models get a prefix, because one of ours is also called dpwgan."""
    table = read_cells(Path(__file__).with_name("ganev.csv"))
    return table.assign(model="published_" + table.model)


def compare(results: DisparityResults) -> pd.DataFrame:
    """A row for each published cell and each of our methods that stands for it."""
    names = {"model": "published_model", "teachers": "published_teachers", "value": "published"}
    candidates = pd.DataFrame(
        [pair for pair in PUBLISHED_AS.items() if pair[0] in results.methods],
        columns=["model", "published_model"],
    )
    cells = read_published().rename(columns=names).merge(candidates)
    swept = cells.table.isin(SWEEP_TABLES)
    cells["teachers"] = cells.published_teachers.where(swept, results.usual_teachers(cells))
    ours, likely = (
        _judge(cells, summary, results.has_paper_data)
        for summary in (results.summary, over_models(results.likely_models))
    )
    ours["tried"] = listed(ours, TRIED)
    return explain(ours, likely[["value", "sd", "mcse", "models", "verdict"]], SUGGESTED_BY)


def _judge(cells: pd.DataFrame, summary: pd.DataFrame, has_paper_data: bool) -> pd.DataFrame:
    """A cell agrees if the 95% interval of the difference lies within the margin.

    Otherwise it differs if that excludes zero. The paper prints no spread, so its mean of five
    models is given ours. Models that all agree show no spread, and decide nothing.
    """
    cells = cells.merge(summary, "left", [*CELL, "measure"])
    cells["models"] = cells.models.fillna(0).astype(int)
    cells["mcse"] = cells.sd / np.sqrt(cells.models)
    cells["difference"] = cells.value - cells.published
    error = cells.sd.where(cells.sd > 0) * np.sqrt(1 / cells.models + 1 / PAPER_MODELS)
    low, high = student(cells.difference, error, cells.models)
    cells["verdict"] = np.select(
        [
            cells.models == 0,
            np.full(len(cells), not has_paper_data),
            np.maximum(-low, high) <= MARGIN * cells.published,
            (low > 0) | (high < 0),
        ],
        [NOT_RUN, OTHER_DATA, AGREES, DIFFERS],
        FEW_MODELS,
    )
    return cells
