"""Judging a cell against its published value; docs/methods.md gives the reasons.

The published values are those of Tables 1-11 in Leila Nombo and Anne-Sophie Charest (2024),
"Inference with combining rules from multiple differentially private synthetic datasets".
"""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.results import PAPER_COPIES, PAPER_REPLICATIONS, PAPER_ROWS, Results

PUBLISHED = Path(__file__).with_name("nombo-charest.csv")
SUGGESTED_BY = yaml.safe_load(PUBLISHED.with_name("likely_authors.yaml").read_bytes())
VARIANT, REVISED = "likely_authors", "likely_authors_revised"
"""A synthesizer that has results under the second is judged by it alone, and not by the first."""
FEWEST = 10
"""Below this only an exact interval is trusted, as the estimates may be far from normal."""
KEY = ["simulation", "synthesizer", "epsilon", "estimand", "rule", "measure"]


def compare(results: Results) -> pd.DataFrame:
    """One row per published cell, with our value, the verdict and any explanation."""
    like_paper = (results.rows, results.copies) == (PAPER_ROWS, PAPER_COPIES)
    published, rows = read_table(PUBLISHED), slice(None if like_paper else 0)
    first, revised = (where(results.summary, variant=x, m=PAPER_COPIES) for x in (VARIANT, REVISED))
    likely = pd.concat([first[~first.synthesizer.isin(revised.synthesizer)], revised])
    tried = judge(published, likely[rows])[["value", "mcse", "replications", "verdict"]]
    return v.explain(judge(published, results.measures[rows]), tried, SUGGESTED_BY)


def judge(published: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    ours = measures[[*KEY, "value", "mcse", "replications"]]
    ours = ours.astype(dict.fromkeys(["epsilon", "value", "mcse", "replications"], float))
    cells = published.rename(columns={"value": "published"}).merge(
        ours, "left", KEY, validate="1:1"
    )
    scale = cells.measure.map(lambda name: labels.MEASURES[name].scale)
    # Two decimals are printed, of the variance times 1,000.
    rounding = np.where(cells.measure == "mc_variance", 5e-6, 5e-3)
    cells["published_mcse"] = _published_mcse(cells, scale)
    cells["difference"] = cells.value - cells.published
    cells["difference_low"], cells["difference_high"] = _difference(cells, v.EQUIVALENCE_LEVEL)
    cells["margin"] = _margin(cells, scale, rounding)

    low, high = _difference(cells, v.DIFFERENCE_LEVEL)
    differs = (low > rounding) | (high < -rounding)
    within = (cells.difference_low >= -cells.margin) & (cells.difference_high <= cells.margin)
    untrusted = (cells.replications < FEWEST) & (scale != "share")
    cells["within_margin"] = within & ~untrusted
    cells["verdict"] = np.select(
        [cells.replications.isna(), untrusted, differs, within],
        [v.NOT_RUN, v.FEW_REPLICATIONS, v.DIFFERS, v.AGREES],
        v.FEW_REPLICATIONS,
    )
    cells["replications"] = cells.replications.fillna(0).astype(int)
    return cells


def _published_mcse(cells: pd.DataFrame, scale: pd.Series) -> np.ndarray:
    """The paper prints no errors. Take each from its own tables if we can, else from our spread."""
    value, count = cells.published, PAPER_REPLICATIONS
    rescaled = cells.mcse * np.sqrt(cells.replications / count)
    cell = ["simulation", "synthesizer", "epsilon", "estimand"]
    variances = where(cells, measure="mc_variance")[[*cell, "published"]]
    variance = cells[cell].merge(variances, "left", cell).published.where(cells.measure == "bias")
    return np.select(
        [scale == "share", scale == "positive"],
        [
            np.sqrt((value * (100 - value)).clip(lower=0) / count),
            value * np.fmax(rescaled / cells.value, np.sqrt(2 / (count - 1))),
        ],
        np.sqrt(variance / count).fillna(rescaled),
    )


def _difference(cells: pd.DataFrame, level: float) -> tuple[pd.Series, pd.Series]:
    """Ours minus theirs. Each side's own limits add in quadrature, which keeps their skew."""
    theirs = cells.assign(
        value=cells.published, mcse=cells.published_mcse, replications=PAPER_REPLICATIONS
    )
    (low, high), (their_low, their_high) = v.limits(cells, level), v.limits(theirs, level)
    # A variance printed as zero has no interval. Its rounding is allowed for by the caller.
    their_low = np.fmin(their_low, cells.published)
    their_high = np.fmax(their_high, cells.published)
    return (
        cells.difference - np.hypot(cells.value - low, their_high - cells.published),
        cells.difference + np.hypot(high - cells.value, cells.published - their_low),
    )


def _margin(cells: pd.DataFrame, scale: pd.Series, rounding: np.ndarray) -> np.ndarray:
    """A quarter of one replication's standard deviation in the paper, with floors, and rounding."""
    quarter = cells.published_mcse * np.sqrt(PAPER_REPLICATIONS) / 4
    return rounding + np.select(
        [scale == "share", scale == "positive"],
        # For a variance, the normal-theory √2: heavy tails must not make agreement easier.
        [np.maximum(quarter, 2.5), cells.published * np.sqrt(2) / 4],
        np.maximum(quarter, 0.05 * cells.published.abs()),
    )
