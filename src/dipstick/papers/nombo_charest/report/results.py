"""The result files of one run, and the slices of them that tables and figures show."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.papers.nombo_charest.report import labels
from dipstick.render import uncertainty
from dipstick.synthesizers.registry import METHODS

PAPER_ROWS, PAPER_COPIES, PAPER_REPLICATIONS = 10_000, 5, 1000
CELL = ["simulation", "synthesizer", "variant", "epsilon", "m"]
MAY_BE_EMPTY = {"value": [""], "mcse": [""]}


def read_table(path: Path) -> pd.DataFrame:
    """A result CSV in which an empty rule or reason is "", and only a number can be missing."""
    return pd.read_csv(path, keep_default_na=False, na_values=MAY_BE_EMPTY)


def limits(rows: pd.DataFrame, level: float = 0.95) -> uncertainty.Limits:
    """The Monte Carlo interval of each row, in the form that suits its measure."""
    scale = rows.measure.map({name: m.scale for name, m in labels.MEASURES.items()}).to_numpy()
    shares = uncertainty.binomial(rows.value, rows.replications, level)
    positive = uncertainty.logarithmic(rows.value, rows.mcse, rows.replications, level)
    signed = uncertainty.student(rows.value, rows.mcse, rows.replications, level)
    low, high = np.select([scale == "share", scale == "positive"], [shares, positive], signed)
    return low, high


def shortfall(rows: pd.DataFrame, total: float, measure: str) -> pd.DataFrame:
    """What each value lacks of `total`, as a measure of its own."""
    flipped = {"value": total - rows.value, "low": total - rows.high, "high": total - rows.low}
    return rows.assign(measure=measure, **flipped)


def own_rule(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows without a rule, and those of Tₚ or, for the original data, its usual interval."""
    usual = (rows.synthesizer == "original") & (rows.rule == "naive")
    return rows[rows.rule.isin(["", "tp"]) | usual]


def in_order(synthesizers: pd.Series) -> list[str]:
    """The distinct names, in the registry's order."""
    present = dict.fromkeys(synthesizers)
    return [name for name in dict.fromkeys([*METHODS, *present]) if name in present]


@dataclass(frozen=True)
class Results:
    """`folder` is results/<preset>."""

    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return json.loads((self.folder / "config.json").read_text(encoding="utf-8"))

    @property
    def rows(self) -> int:
        return self.config["inference"]["rows"]

    @cached_property
    def copies(self) -> int:
        """The m of the main tables: the paper's if it was run, else the first one asked for."""
        ran = self.cells[(self.cells.variant == "default") & (self.cells.m == PAPER_COPIES)]
        return self.config["inference"]["copies"][0] if ran.empty else PAPER_COPIES

    @cached_property
    def cells(self) -> pd.DataFrame:
        return read_table(self.folder / "inference/cells.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """summary.csv with 95% Monte Carlo limits `low` and `high`, and the coverage lost to
        missed variance: what the bias-eliminated coverage lacks of 95%."""
        summary = read_table(self.folder / "inference/summary.csv")
        summary["low"], summary["high"] = limits(summary)
        # When no replication, or every one, is lost to bias, the standard error is zero.
        alike = where(summary, measure="coverage_lost_to_bias_pct", mcse=0)
        unseen = uncertainty.binomial(0, alike.replications)[1]
        summary.loc[alike.index, "low"] = alike.value - unseen
        summary.loc[alike.index, "high"] = np.minimum(alike.value + unseen, 100)
        centred = where(summary, measure="bias_eliminated_coverage_pct")
        lost = shortfall(centred, labels.NOMINAL, "coverage_lost_to_variance_pct")
        return pd.concat([summary, lost], ignore_index=True)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """q̄ and the truth in each successful replication of the main set-up."""
        frame = pd.read_parquet(
            self.folder / "inference/replications.parquet",
            columns=[*CELL, "estimand", "truth", "qbar", "status"],
        )
        return self.main(frame[frame.status == "ok"])

    @cached_property
    def measures(self) -> pd.DataFrame:
        """The summary of the main set-up."""
        return self.main(self.summary)

    def is_main(self, frame: pd.DataFrame) -> pd.Series:
        """Which rows belong to the paper's set-up: its simulations, no variant, no control."""
        return (
            (frame.variant == "default")
            & (frame.m == self.copies)
            & frame.simulation.isin(labels.SIMULATIONS)
            & ~frame.synthesizer.isin(labels.CONTROLS)
        )

    def main(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[self.is_main(frame)]

    @property
    def setting(self) -> str:
        return f"Preset {self.config['preset']}: n = {self.rows:,}, m = {self.copies} copies."


def where(frame: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows whose columns have these values."""
    return frame[np.logical_and.reduce([frame[name] == value for name, value in values.items()])]
