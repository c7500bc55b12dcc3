"""The result files of one run, the slices that exhibits show, and what their names stand for."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dipstick.papers.ganev.report.results import DisparityResults
from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report import catalogue, labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.frames import read_table, where
from dipstick.runs.blocks import CELL
from dipstick.runs.methods import METHODS

PAPER_ROWS, PAPER_COPIES, PAPER_REPLICATIONS = 10_000, 5, 1000


@dataclass(frozen=True)
class Results:
    """`folder` is results/<preset>."""

    folder: Path

    def table(self, name: str) -> pd.DataFrame:
        return read_table(self.folder / f"inference/{name}.csv")

    @cached_property
    def config(self) -> dict[str, Any]:
        return json.loads((self.folder / "config.json").read_text(encoding="utf-8"))

    @cached_property
    def disparity(self) -> DisparityResults:
        return DisparityResults(self.folder / "disparity")

    def items(self, study: str) -> list[Item]:
        if study == "inference":
            arms = self.cells[["simulation", "synthesizer", "variant"]].itertuples(index=False)
            return catalogue.inference(set(arms), self.config)
        return catalogue.disparity(self.config) if study == "disparity" else [catalogue.EQUIVALENCE]

    @property
    def rows(self) -> int:
        return self.config["inference"]["rows"]

    @cached_property
    def copies(self) -> int:
        """The m of the main tables: the paper's if it was run, else the first one asked for."""
        ran = where(self.cells, variant="default", m=PAPER_COPIES)
        return self.config["inference"]["copies"][0] if ran.empty else PAPER_COPIES

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self.table("cells")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Every measure with its 95% Monte Carlo limits `low` and `high`, and any verdict."""
        return self.table("verdicts")

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The summary under the one rule that each cell is judged by: Tₚ, unless it has its own."""
        return self.summary[self.summary.judged.astype(bool)]

    @cached_property
    def measures(self) -> pd.DataFrame:
        """The summary of the main set-up."""
        return self.main(self.summary)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return self.table("comparison")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """q̄ and the truth in each successful replication of the main set-up."""
        frame = pd.read_parquet(
            self.folder / "inference/replications.parquet",
            columns=[*CELL, "estimand", "truth", "qbar", "status"],
        )
        return self.main(frame[frame.status == "ok"])

    def main(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows of the paper's set-up: its simulations and our methods, with no variant."""
        methods = METHODS.keys() - labels.CONTROLS
        paper = frame.simulation.isin(labels.PAPER_SIMULATIONS) & frame.synthesizer.isin(methods)
        return where(frame[paper], variant="default", m=self.copies)

    def experiment(self, variant: str) -> pd.DataFrame:
        """A variant's judged rows at the main number of copies, with the original data's."""
        return where(self.judged[self.judged.m.isin([1, self.copies])], variant=variant)

    @property
    def setting(self) -> str:
        return f"Preset {self.config['preset']}: n = {self.rows:,}, m = {self.copies} copies."

    def describe(self, synthesizer: str) -> dict[str, Any]:
        """Whose it is and what it promises. A user's function is no peer, whatever its name."""
        known = labels.SYNTHESIZERS.get(synthesizer)
        if method := METHODS.get(synthesizer):
            facts = {"guarantee": method.guarantee, "composition": method.composition}
            return known | facts | {"private": "yes" if method.private else "no"}
        entry = self.config["inference"]["synthesizers"].get(synthesizer) or {}
        recorded = not entry and self.config["preset"] in ("record", "leaderboard")
        if known and (recorded or "dipstick/replicas/peers/" in entry.get("function", "")):
            return known
        return labels.GLOSSARY["yours"] | {"composition": entry.get("composition") or "basic"}

    def credit(self, name: str) -> str:
        """What a simulation or a public table is. Empty for a user's own table."""
        if (scenario := self.config["inference"]["scenarios"].get(name)) is not None:
            path = Path(scenario.get("table", ""))
            name = path.stem if path.parent.match("results/tables") else ""
        simulated = labels.GLOSSARY["simulations"].get(name.rstrip("_0123456789"), "")
        return SOURCES[name].credit if name in SOURCES else simulated


def controls(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that check the harness: the controls', in the paper's simulations."""
    paper = frame[frame.simulation.isin(labels.PAPER_SIMULATIONS)]
    return where(paper[paper.synthesizer.isin(labels.CONTROLS)], variant="default")
