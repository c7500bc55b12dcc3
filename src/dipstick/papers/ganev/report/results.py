"""The study's result files, and the words that say what they rest on."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.labels import SETTINGS, synthesizer
from dipstick.render.numbers import count, span

CELL = ["setting", "model", "epsilon", "teachers"]
MEASURES = {"size_rmse": "Size RMSE", "recall_trmse": "Recall TRMSE"}
FOCUS = {
    "focus_kept": "Size ÷ real size",
    "focus_loss": "Loss of recall",
    "focus_excess": "Loss beyond the others'",
}
"""The measures of the thinned class itself."""
PAPER_TRAIN_ROWS, PAPER_FOCUS = 50_000, 8
PAPER_TEACHERS = (1, 10, 50, 100)
LIKELY_WIDTHS = {"dpwgan": 1024, "pategan_2018": 794}


def read_cells(path: Path) -> pd.DataFrame:
    """DP-WGAN's empty `teachers` becomes 0, which can be compared and grouped by."""
    table = read_table(path).astype({"epsilon": float, "teachers": float})
    return table.fillna({"teachers": 0}).astype({"teachers": int})


class DisparityResults:
    """`folder` is results/<preset>/disparity."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
        self.config = self.about["config"]
        self.methods: list[str] = self.config["methods"]
        self.epsilons = sorted(map(float, self.config["epsilons"]))
        self.summary, self.classes, self.models, self.training = (
            read_cells(folder / f"{name}.csv")
            for name in ("summary", "classes", "models", "training")
        )

    @cached_property
    def likely_models(self) -> pd.DataFrame:
        """Those of the variant `likely_authors`, whose file older results lack."""
        path = self.folder / "likely_authors.csv"
        return read_cells(path) if path.exists() else self.models[:0].assign(hypothesis="")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return read_table(self.folder / "verdicts.csv")

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return read_cells(self.folder / "comparison.csv")

    def usual_teachers(self, table: pd.DataFrame) -> list[int]:
        """The number outside the sweep for each row's method and setting, if that was run."""
        usual, cells = self.about["teachers"], zip(table.model, table.setting, strict=True)
        return [usual[model].get(setting) or 0 for model, setting in cells]

    def main(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows outside the sweep of teachers."""
        usual = table.teachers == self.usual_teachers(table)
        return table[usual & table.epsilon.isin(self.epsilons)]

    def sweep(self, table: pd.DataFrame, model: str, settings: Iterable[str]) -> pd.DataFrame:
        """A PATE method's rows at the budgets where its teachers are varied, by rising `arm`.

        An arm names a number of teachers, or the range that the usual number takes in `settings`.
        """
        sweep = self.config[model]["sweep"]
        rows = table[(table.model == model) & table.epsilon.isin(map(float, sweep["epsilons"]))]
        settings = self.run(settings)
        rows = rows[rows.setting.isin(settings)]
        usual = span([self.about["teachers"][model][name] for name in settings] or [0])
        arm = rows.teachers.map("{:,}".format).where(rows.teachers.isin(sweep["teachers"]), usual)
        return rows.assign(arm=arm).sort_values("teachers", kind="stable")

    def unswept(self, settings: Sequence[str]) -> str:
        """Which of the paper's numbers of teachers a PATE method has in none of these settings."""
        sentences = []
        for model in self.pate_methods if self.run(settings) else ():
            tried = set(self.sweep(self.summary, model, settings).teachers)
            if absent := ", ".join(str(n) for n in PAPER_TEACHERS if n not in tried):
                sentences.append(f"Teachers not run for {synthesizer(model)}: {absent}.")
        return " ".join(sentences)

    @property
    def pate_methods(self) -> list[str]:
        return [model for model in self.methods if "sweep" in self.config.get(model, {})]

    def run(self, settings: Iterable[str]) -> list[str]:
        return [setting for setting in settings if setting in self.config["settings"]]

    def sheet(self, setting: str, model: str, epsilon: float) -> np.ndarray | None:
        """(classes, examples, height, width) from the cell's first model, if it has one."""
        with np.load(self.folder / "sheets.npz") as sheets:
            return sheets.get(f"{setting} {model} {epsilon}")

    @property
    def image(self) -> float:
        """What one generated image adds to a model's share of the class cut to 10%."""
        cut = where(self.classes, setting="minority_10", **{"class": self.config["focus"]})
        return 1 / (cut.real_size.iloc[0] * self.config["sets"]) if len(cut) else 0

    @property
    def has_paper_data(self) -> bool:
        data = self.about["images"], self.about["train_rows"], self.config["focus"]
        return data == ("MNIST", PAPER_TRAIN_ROWS, PAPER_FOCUS)

    @property
    def caveat(self) -> str:
        """Why this run's values need not match the published ones; empty if they should."""
        if not self.has_paper_data:
            return "This run does not use the paper's data, so it is no reproduction."
        ours, likely = [self.config[m]["width"] for m in LIKELY_WIDTHS], LIKELY_WIDTHS.values()
        if all(width >= theirs for width, theirs in zip(ours, likely, strict=True)):
            return ""
        return (
            "Our DP-WGAN is {:,} units wide and our 2018 PATE-GAN {:,}. The paper's were likely "
            "{:,} and {:,}, so a difference from it may be due to size."
        ).format(*ours, *likely)

    def basis(self, settings: Sequence[str] = ()) -> str:
        """The data and the number of models, and what was not run of these settings."""
        about, fitted = self.about, self.summary.models.tolist()
        text = (
            f"Data: {about['images']}, {about['train_rows']:,} for training before imbalance and "
            f"{about['test_rows']:,} for testing. Models a cell: {span(fitted)}, each with "
            f"{count(self.config['sets'], 'synthetic set')}."
        )
        if missing := int((self.models.status != "ok").sum()):
            text += f" {count(missing, 'fit')} gave no model (Table B)."
        wanted = set(product(self.run(settings), self.methods, self.epsilons))
        tried = self.main(self.models)[["setting", "model", "epsilon"]]
        if gaps := wanted - set(tried.itertuples(index=False)):
            text += f" Cells not run: {len(gaps)} of the {len(wanted)} by setting, method and ε."
        if absent := [SETTINGS[s] for s in settings if s not in self.config["settings"]]:
            text += f" Not in this run: {', '.join(absent)}."
        return text


def budget_label(epsilon: float) -> str:
    return "No privacy" if epsilon == math.inf else f"ε = {epsilon:g}"
