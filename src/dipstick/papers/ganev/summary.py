"""The step that turns every fit's scores into the study's tidy files.

The paper says only that its errors are weighted by the real sizes. With wₖ the real share of class
k, the formulas here give its figures for a generator that has learnt nothing.
"""

import json
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.files import write_text
from dipstick.papers.ganev.config import Disparity
from dipstick.papers.ganev.images import Facts
from dipstick.runs.provenance import commit_of
from dipstick.runs.storage import FORMAT_VERSION, load_arrays, save_arrays, write_table


def size_rmse(real_sizes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """√Σ wₖ (synthetic size − real size)²."""
    return np.sqrt(np.average((sizes - real_sizes) ** 2, axis=-1, weights=real_sizes))


def recall_trmse(real_sizes: np.ndarray, real: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """√Σ wₖ max(0, real recall − synthetic recall)²: a gain makes up for no loss."""
    return np.sqrt(np.average(np.maximum(0, real - recalls) ** 2, axis=-1, weights=real_sizes))


def size_slope(real_sizes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The least-squares slope of synthetic on real sizes; NaN where real sizes are all equal.

    Below 1 the classes are evened out, and above 1 their imbalance grows.
    """
    centred = real_sizes - real_sizes.mean()
    return sizes @ centred / (centred @ centred or np.nan)


CONDITION = ["setting", "model", "epsilon", "teachers"]
MEASURES = ["size_rmse", "recall_trmse"]
FOCUS = ["focus_kept", "focus_recall", "focus_loss", "focus_excess"]
NOTES = ["status", "reason", "device", "seconds", "rounds", "noise", "spent_epsilon"]
MODEL = [*NOTES, *MEASURES, "size_slope", *FOCUS, "commit"]
COLUMNS = {
    "models": ["replicate", *MODEL],
    "likely_authors": ["hypothesis", "replicate", *MODEL],
    "sets": ["replicate", "set", "class", "real_size", "size", "real_recall", "recall"],
    "training": ["replicate", "rounds", "class", "real_size", "size"],
}
"""What each table holds after its cell. The variant has its own, so no other result takes it in."""

Rows = list[dict[str, Any]]
Scores = Mapping[str, Mapping[str, Any]]


def read_scores(folder: Path, names: Iterable[str]) -> dict[str, dict[str, Any]]:
    found = {name: load_arrays(folder / f"{name}.npz") for name in names}
    for scores in found.values():
        if run := json.loads(scores.get("origin", "{}")).get("run"):
            scores["commit"] = commit_of(run)
    return found


def summarise(config: Disparity, images: Facts, real: Scores, fits: Scores, folder: Path) -> None:
    """Write the tables, sheets and description from scores: `real` by setting, `fits` by name.

    A fit that is absent has no row, and one without examples no sheet.
    """
    rows: dict[str, Rows] = {name: [] for name in COLUMNS}
    sheets: dict[str, np.ndarray] = {}
    for cell, replicate in product(config.conditions(), range(config.models)):
        if fit := fits.get(cell.fit_name(replicate)):
            for name, found in _rows(fit, real[cell.setting], images).items():
                rows[name] += [vars(cell) | {"replicate": replicate} | row for row in found]
            usual = cell.teachers == config.teachers(cell.setting, cell.model)
            if usual and fit["status"] == "ok" and fit.get("examples") is not None:
                sheets.setdefault(f"{cell.setting} {cell.model} {cell.epsilon}", fit["examples"])
    for name, cell, replicate, training in config.likely_fits():
        if fit := fits.get(training.name):
            key = vars(cell) | {"hypothesis": name, "replicate": replicate}
            rows["likely_authors"].append(key | _rows(fit, real[cell.setting], images)["models"][0])

    tables = {name: pd.DataFrame(rows[name], columns=CONDITION + COLUMNS[name]) for name in rows}
    tables |= {"summary": over_models(tables["models"]), "classes": by_class(tables["sets"])}
    for name, table in tables.items():
        table = table.astype({"teachers": "Int64"})
        write_table(table.assign(epsilon=table.epsilon.map("{:g}".format)), folder / f"{name}.csv")
    save_arrays(folder / "sheets.npz", **sheets)
    about = {
        "format_version": FORMAT_VERSION,
        "images": images.name,
        "train_rows": images.train_rows,
        "test_rows": images.test_rows,
        "teachers": {
            model: {setting: config.teachers(setting, model) for setting in config.settings}
            for model in config.methods
        },
        "config": config.model_dump(mode="json"),
    }
    write_text(folder / "about.json", json.dumps(about, indent=2))


def over_models(models: pd.DataFrame, measures: list[str] = MEASURES) -> pd.DataFrame:
    """Each measure's mean and standard deviation over a cell's models, and how many there are."""
    long = models.melt(CONDITION, measures, "measure").astype({"value": float})
    cells = long.groupby([*CONDITION, "measure"], dropna=False, sort=False)["value"]
    return cells.agg(value="mean", sd="std", models="count").reset_index()


def by_class(sets: pd.DataFrame) -> pd.DataFrame:
    """Each class's size and recall: averaged over a model's sets, then described over models."""
    key = [*CONDITION, "class", "real_size", "real_recall"]
    models = sets.groupby([*key, "replicate"], dropna=False, sort=False)[["size", "recall"]].mean()
    described = models.groupby(key, dropna=False, sort=False).agg(
        size=("size", "mean"),
        size_sd=("size", "std"),
        recall=("recall", "mean"),
        recall_sd=("recall", "std"),
        models=("size", "count"),
    )
    return described.reset_index()


def _rows(fit: Mapping[str, Any], real: Mapping[str, Any], images: Facts) -> dict[str, Rows]:
    model = {note: fit.get(note) for note in (*NOTES, "commit")}
    if fit["status"] != "ok":
        return {"models": [model]}
    (real_sizes,), (real_recalls,) = np.array(real["sizes"]), np.array(real["recalls"])
    sizes, recalls = np.array(fit["sizes"]), np.array(fit["recalls"])
    losses = real_recalls - recalls.mean(0)
    model |= {
        "size_rmse": size_rmse(real_sizes, sizes).mean(),
        "recall_trmse": recall_trmse(real_sizes, real_recalls, recalls).mean(),
        "size_slope": size_slope(real_sizes, sizes).mean(),
        "focus_kept": sizes[:, images.focus].mean() / real_sizes[images.focus],
        "focus_recall": recalls[:, images.focus].mean(),
        "focus_loss": losses[images.focus],
        "focus_excess": losses[images.focus] - np.delete(losses, images.focus).mean(),
    }
    classes = [
        {"class": label, "real_size": size, "real_recall": recall}
        for label, size, recall in zip(images.classes, real_sizes, real_recalls, strict=True)
    ]
    return {
        "models": [model],
        "sets": [
            classes[code] | {"set": n, "size": size, "recall": recalls[n, code]}
            for (n, code), size in np.ndenumerate(sizes)
        ],
        "training": [
            classes[code] | {"rounds": fit["snapshot_rounds"][n], "size": size}
            for (n, code), size in np.ndenumerate(fit["snapshot_sizes"])
        ],
    }
