"""The step that trains one model, watches its class sizes and draws its synthetic data sets."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from dipstick.papers.ganev.images import Images
from dipstick.papers.ganev.jobs import Training, image_domain
from dipstick.privacy.noise import Noise
from dipstick.replicas.image_gans import Trained
from dipstick.runs.machine import clock
from dipstick.seeds import stream
from dipstick.synthesizers.protocol import Failure, Skip

SNAPSHOT_ROWS = 5000
"""Rows drawn to estimate the class sizes during training."""


def train(fit: Training, images: Images, seed: int, device: str) -> dict[str, Any]:
    """The synthetic `sets`, of the real data's size, and what became of the fit.

    A fit that gives no model has no sets, and a status of "skipped" or "failed" with its reason.
    """
    table = images.setting(fit.setting, seed)
    domain = image_domain(table.shape[1] - 1, len(images.classes))
    method = fit.method(device, images.shape[0])
    device = getattr(method, "device", "cpu")
    outcome: dict[str, Any] = {"status": "ok", "reason": "", "device": device, "sets": []}
    plan = method.plan(domain, len(table), fit.budget, copies=1)
    if isinstance(plan, Skip):
        return outcome | {"status": "skipped", "reason": plan.reason}

    def draw(model: Trained, rows: int, *purpose: str | int) -> np.ndarray:
        rng = stream(seed, "disparity", fit.name, *purpose)
        sample = model.sample(rows, rng)
        return np.rint(sample, out=sample).astype(np.uint8)

    marks = range(1, fit.snapshots * fit.longer + 1)
    lengths = sorted({max(1, plan.steps * mark // fit.snapshots) for mark in marks})
    snapshots = [replace(plan, steps=length) for length in lengths]
    noise = Noise(stream(seed, "disparity", fit.name, "training"))
    watched = {}
    start = clock(device)
    for _, snapshot, result in method.fit([table], domain, snapshots, [noise]):
        if isinstance(result, Failure):
            if snapshot.steps <= plan.steps:
                return outcome | {"status": "failed", "reason": result.reason}
            break
        model = cast(Trained, result)
        sample = draw(model, SNAPSHOT_ROWS, "snapshot", model.rounds)
        watched[model.rounds] = images.sizes(sample) * len(table) / SNAPSHOT_ROWS
        if snapshot == plan:
            outcome |= {
                "seconds": clock(device) - start,
                "rounds": model.rounds,
                "noise": model.noise,
                "spent_epsilon": model.spent_epsilon,
            }
            outcome["sets"] = [draw(model, len(table), "set", n) for n in range(fit.sets)]
    return outcome | {"snapshot_rounds": list(watched), "snapshot_sizes": list(watched.values())}
