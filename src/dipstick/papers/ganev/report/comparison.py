"""Our cells beside the published ones.

ganev.csv holds the numbers of Tables 1-6 in Georgi Ganev (2021), "DP-SGD vs PATE: Which Has Less
Disparate Impact on GANs?".
"""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from dipstick.experiment.measures import student
from dipstick.papers.ganev.report.results import CELL, DisparityResults, read_cells
from dipstick.papers.ganev.summary import over_models
from dipstick.papers.report import verdicts as v

SUGGESTED = yaml.safe_load(Path(__file__).with_name("likely_authors.yaml").read_bytes())
SUGGESTED_BY = SUGGESTED["settings"] + SUGGESTED["hypotheses"]
PAPER_MODELS = 5
SWEEP_TABLES = (2, 6)
PUBLISHED_AS = {
    "dpwgan": "published_dpwgan",
    "dpwgan_calibrated": "published_dpwgan",
    "pategan_2018": "published_pategan",
    "pategan_private": "published_pategan",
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
    ours["tried"] = v.listed(ours, SUGGESTED["settings"])
    return v.explain(ours, likely[["value", "sd", "mcse", "models", "verdict"]], SUGGESTED_BY)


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
        [v.NOT_RUN, v.OTHER_DATA, v.AGREES, v.DIFFERS],
        v.FEW_MODELS,
    )
    return cells
