"""How the image GANs' scores enter the record, come out of it, and are checked against it."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from dipstick.papers.ganev.images import Facts
from dipstick.papers.ganev.jobs import SHEET_SETTING
from dipstick.papers.ganev.summary import recall_trmse, size_rmse, summarise
from dipstick.papers.study import Papers
from dipstick.runs.jobs import finished
from dipstick.runs.record import Record, RecordedFit
from dipstick.runs.record import verification as v
from dipstick.runs.record.merging import Scored
from dipstick.runs.storage import load_arrays

MNIST_CLASSES = 10


def _plain(scores: dict[str, Any]) -> dict[str, Any]:
    """As JSON holds them, and without the examples, which are rows of images."""
    dropped = ("examples", "origin")
    return {key: np.asarray(value).tolist() for key, value in scores.items() if key not in dropped}


def scored_fits(folder: Path) -> Iterator[Scored]:
    """The models that a run has finished in its folder `disparity`."""
    for name in sorted(finished(folder / "fits", ".npz")):
        scores = load_arrays(folder / "fits" / f"{name}.npz")
        origin = json.loads(scores["origin"])
        data, seed = origin["data"], origin["seed"]
        made = origin["fit"] | {
            "images": "mnist" if data["name"] == "MNIST" else data["name"],
            "class_cap": data["train_rows"] // MNIST_CLASSES,
            "focus": data["classes"][data["focus"]],
            "seed": seed,
        }
        real_file = folder / "real" / f"{made['setting']}.npz"
        real = load_arrays(real_file) if real_file.exists() else {"origin": "null"}
        alike = json.loads(real["origin"]) == {"seed": seed, "data": data}
        fit = RecordedFit(made, _plain(scores), origin["run"])
        shown = made["setting"] == SHEET_SETTING and name.endswith("/0")
        sheet = scores["examples"] if shown and scores["status"] == "ok" else None
        yield Scored(fit, data, _plain(real) if alike else None, sheet)


def _log_errors(scores: Mapping[str, Any], real: Mapping[str, Any]) -> np.ndarray:
    """The logarithms of a model's size RMSE and recall TRMSE."""
    (sizes,), (recalls,) = np.array(real["sizes"]), np.array(real["recalls"])
    errors = (
        size_rmse(sizes, np.array(scores["sizes"])),
        recall_trmse(sizes, recalls, np.array(scores["recalls"])),
    )
    return np.log(np.maximum(np.mean(errors, axis=1), v.TOLERANCE))


def _p_value(again: Mapping[str, Any], fit: RecordedFit, record: Record) -> float:
    """Could these errors be those of another model of the fit's condition? NaN if none can tell.

    A condition has few models, so Student's test of a new observation pools the variance over the
    settings that were run with the same method and budget. Bonferroni joins the two measures.
    """

    def kind(made: Mapping[str, Any]) -> tuple[Any, ...]:
        return made["model"], made["epsilon"], made["options"] | {"teachers": None}

    conditions = defaultdict(list)
    for name, other in record.fits.items():
        if kind(other.settings) == kind(fit.settings) and other.scores["status"] == "ok":
            real = record.real[other.settings["setting"]]
            conditions[name.rpartition("/")[0]].append(_log_errors(other.scores, real))
    squares = sum(len(errors) * np.var(errors, axis=0) for errors in conditions.values())
    if not np.all(squares):
        return math.nan
    freedom = sum(len(errors) - 1 for errors in conditions.values())
    own = conditions[fit.settings["name"].rpartition("/")[0]]
    gaps = _log_errors(again, record.real[fit.settings["setting"]]) - np.mean(own, axis=0)
    scores = np.abs(gaps) / np.sqrt(squares / freedom * (1 + 1 / len(own)))
    return min(1, len(scores) * 2 * stats.t.sf(scores.max(), freedom))


def verify_fit(fit: RecordedFit, recomputed: Path | None, record: Record) -> dict[str, Any]:
    """A row of verdicts for a sampled model, from the scores of its second training.

    What the budget decides must repeat. The images repeat only where the processor rounds alike,
    and are otherwise tested against the `record`'s models.
    """
    made, verdict, p = fit.settings, "not run: MNIST is not at hand", math.nan
    if recomputed:
        again = load_arrays(recomputed)

        def agree(*keys: str) -> bool:
            return all(np.allclose(again[key], fit.scores[key], v.TOLERANCE) for key in keys)

        if again["status"] != "ok" or not agree("rounds", "noise", "spent_epsilon"):
            verdict = v.DIFFERS
        elif agree("sizes", "recalls"):
            verdict = v.IDENTICAL
        else:
            p = _p_value(again, fit, record)
            verdict = v.TOO_FEW if math.isnan(p) else v.DIFFERS if p < v.LEVEL else v.CONSISTENT
    labels = {"simulation": made["setting"], "synthesizer": made["model"], "variant": "images"}
    place = {"epsilon": made["epsilon"], "first": int(made["name"].rpartition("/")[2])}
    return labels | place | {"replications": 1, "verdict": verdict, "p_value": p}


def unpack_disparity(record: Record, study: Papers, folder: Path) -> None:
    """The study is narrowed to the settings and budgets that the record has reached."""
    fits, config, sheets = record.fits_of(study), study.disparity, dict[str, np.ndarray]()
    made = pd.DataFrame([fit.settings for fit in fits.values()], columns=["setting", "epsilon"])
    reached = {
        "settings": [setting for setting in config.settings if setting in set(made.setting)],
        "epsilons": [epsilon for epsilon in config.epsilons if epsilon in set(made.epsilon)],
    }
    for part in record.parts:
        if (path := part.with_suffix(".sheets.npz")).exists():
            with np.load(path) as kept:
                sheets = dict(kept) | sheets
    scores = {name: fit.outcome | {"examples": sheets.get(fit.key)} for name, fit in fits.items()}
    summarise(config.model_copy(update=reached), Facts(**record.data), record.real, scores, folder)
