"""How the image GANs' scores enter the record, come out of it, and are checked against it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dipstick.papers.ganev.images import Facts
from dipstick.papers.ganev.summary import summarise
from dipstick.papers.study import Papers
from dipstick.runs.jobs import finished
from dipstick.runs.record.index import Record, RecordedFit
from dipstick.runs.record.merging import Scored
from dipstick.runs.record.verification import DIFFERS, IDENTICAL, TOLERANCE, TOO_FEW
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
        yield Scored(fit, data, _plain(real) if alike else None)


def verify_fit(fit: RecordedFit, recomputed: Path | None) -> dict[str, Any]:
    """A row of verdicts for a sampled model, from the scores of its second training.

    What the budget decides must repeat. The images repeat only where the processor rounds alike,
    and a condition has too few models to test them otherwise.
    """
    made, verdict = fit.settings, "not run: MNIST is not at hand"
    if recomputed:
        again = load_arrays(recomputed)

        def agree(*keys: str) -> bool:
            return all(np.allclose(again[key], fit.scores[key], TOLERANCE) for key in keys)

        planned = again["status"] == "ok" and agree("rounds", "noise", "spent_epsilon")
        verdict = DIFFERS if not planned else IDENTICAL if agree("sizes", "recalls") else TOO_FEW
    labels = {"simulation": made["setting"], "synthesizer": made["model"], "variant": "images"}
    place = {"epsilon": made["epsilon"], "first": int(made["name"].rpartition("/")[2])}
    return labels | place | {"replications": 1, "verdict": verdict}


def unpack_disparity(record: Record, study: Papers, folder: Path) -> None:
    """The study is narrowed to the settings and budgets that the record has reached."""
    fits, config = record.fits_of(study), study.disparity
    reached = {
        f"{key}s": [
            value
            for value in getattr(config, f"{key}s")
            if any(fit.settings[key] == value for fit in fits.values())
        ]
        for key in ("setting", "epsilon")
    }
    scores = {name: fit.outcome for name, fit in fits.items()}
    summarise(config.model_copy(update=reached), Facts(**record.data), record.real, scores, folder)
