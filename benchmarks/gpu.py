"""Time the fast GAN engines on a GPU, and project the paper's grid: python gpu.py OUT.csv [NAME...]

Each GAN trains its largest stack for a short while. The projection multiplies wall-clock seconds
for a model's update, start and sample by their numbers in the grid, and leaves out compiling.
"""

import csv
import sys
import time
from dataclasses import replace
from importlib import import_module

import numpy as np
import torch

from dipstick.files import atomic
from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN
from dipstick.synthesizers.protocol import Plan

ROWS, COPIES, REPLICATIONS, SAMPLED = 10_000, 5, 1000, 50
TO_FIFTY = (0.005, 0.05, 0.5, 2.5, 5, 8, 10, 50)
# Method, simulation timed, simulations of its shape, total budgets, updates to warm up and to time
CASES = [
    (DPGAN, "normal", 2, (*TO_FIFTY, 5e6), 4, 312),
    (DPGAN, "binary", 1, (*TO_FIFTY, 5e6), 4, 312),
    (DPCTGAN, "normal", 2, (*TO_FIFTY, 5e6), 2, 20),
    (DPCTGAN, "binary", 1, (*TO_FIFTY, 5e6), 2, 20),
    (PATEGAN, "binary", 1, TO_FIFTY, 4, 20),
    (PATECTGAN, "normal", 2, TO_FIFTY, 1, 2),
]


def measure(method, simulation, simulations, epsilons, warm_up, updates):
    rng, domain = np.random.default_rng(0), SIMULATIONS[simulation].domain
    grid = [method.plan(domain, ROWS, Budget(e, COPIES * 1e-6), COPIES) for e in epsilons]
    grid = [plan for plan in grid if isinstance(plan, Plan)]
    models = import_module(method.backend.module).RUNS[method.name].largest[method.device]
    tables = [POPULATIONS[simulation].draw(ROWS, rng)] * models
    plans = [replace(grid[0], steps=steps) for steps in (0, warm_up, warm_up + updates)]

    # A snapshot waits for the GPU, since it asks which models are finite.
    torch.cuda.reset_peak_memory_stats()
    clock = [time.perf_counter()]
    for position, plan, model in method.fit(
        tables, domain, plans, [*map(Noise, rng.spawn(models))]
    ):
        if position == 0:
            clock.append(time.perf_counter())
        if (position < SAMPLED and plan is plans[-1]) or (position == 0 and plan is plans[0]):
            model.sample(ROWS, rng)
    clock.append(time.perf_counter())
    start, warm, update, sample = np.diff(clock) / [models, 1, models * updates, SAMPLED]
    a_model = start + update * max(plan.steps for plan in grid) + sample * len(grid)
    return {
        "synthesizer": method.name,
        "simulation": simulation,
        "device": torch.cuda.get_device_name(),
        "models": models,
        "warm_up_seconds": f"{warm:.1f}",
        "start_ms": f"{start * 1e3:.3g}",
        "update_us": f"{update * 1e6:.4g}",
        "sample_ms": f"{sample * 1e3:.3g}",
        "peak_gpu_mb": torch.cuda.max_memory_allocated() >> 20,
        "projected_minutes": f"{a_model * simulations * REPLICATIONS * COPIES / 60:.1f}",
    }


def main(path, *names):
    rows = []
    for method, *case in CASES:
        if not names or method.name in names:
            rows.append(measure(method(device="cuda"), *case))
            print(*rows[-1].values(), flush=True)
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
