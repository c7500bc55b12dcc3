"""The study's result files, and the slices of them that tables and figures show."""

import json
import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from dipstick.papers.report.frames import read_table, where
from dipstick.render.numbers import span

CELL = ["setting", "model", "epsilon", "teachers"]
MEASURES = {"size_rmse": "Size RMSE", "recall_trmse": "Recall TRMSE"}
FOCUS = {
    "focus_kept": "Size ÷ real size",
    "focus_loss": "Loss of recall",
    "focus_excess": "Loss beyond the others'",
}
"""The measures of the thinned class itself."""
PAPER_TRAIN_ROWS, PAPER_FOCUS = 50_000, 8
PAIRS = {
    "likely originals": ("dpwgan", "pategan_2018"),
    "real privacy": ("dpwgan_calibrated", "pategan_private"),
}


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
        self.summary, self.classes, self.models, self.training, self.likely_models = (
            read_cells(folder / f"{name}.csv")
            for name in ("summary", "classes", "models", "training", "likely_authors")
        )

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return read_table(self.folder / "verdicts.csv")

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return read_cells(self.folder / "comparison.csv")

    @property
    def originals(self) -> pd.DataFrame:
        """The published cells beside those of the likely originals."""
        return self.comparison[self.comparison.model.isin(PAIRS["likely originals"])]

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
    def noiseless(self) -> list[float]:
        """The budgets at which the 2018 PATE-GAN's noise flips under one label in a thousand."""
        scale = self.config["pategan_2018"]["noise_scale"]
        return [e for e in self.epsilons if NormalDist().cdf(-0.5 * e / scale) < 1e-3]


def budget_label(epsilon: float) -> str:
    return "No privacy" if epsilon == math.inf else f"ε = {epsilon:g}"
