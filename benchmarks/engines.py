"""Time each synthesizer's two engines on one core. rules/benchmark.smk runs each step in its env.

    python engines.py draw ORIGINALS.npz
    python engines.py time ORIGINALS.npz SYNTHESIZER library|fast|block|ten_blocks OUT.json
    python engines.py tabulate ENGINES.csv PRODUCTS.csv SCALING.csv TIMING.json...

A copy is a fit and a sample of 10,000 rows at total ε = 5 with m = 5, with no other ε to share the
run. Times are processor seconds, child processes included, after a warm-up on a small table.
`tabulate` pairs each engine's timings in the order given, and reports their medians.
"""

import csv
import json
import re
import sys
import time
from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from dipstick.files import atomic, write_text
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.smartnoise import Gan
from dipstick.runs.machine import clock
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.protocol import Failure, Plan

ROWS, COPIES, TOTAL = 10_000, 5, Budget(5, 5e-6)


class Case(NamedTuple):
    simulation: str
    library_copies: int
    block: int
    """Copies that the fast engine makes in one call."""
    scaling_steps: int = 0
    """For a GAN, the shortened training with which one block is compared with ten."""
    scaling_rows: int = ROWS
    """Fewer rows mean fewer teachers: the one way to shorten a single PATE round."""


CASES = {
    "datasynthesizer": Case("normal", 3, 1000),
    "copula_shirley": Case("normal", 2, 5),
    "dpgan": Case("normal", 1, 50, 100),
    "dpctgan": Case("normal", 1, 5, 10),
    "pategan": Case("binary", 2, 20, 7),
    "patectgan": Case("normal", 1, 20, 1, 2000),
}


def draw(path):
    rng = np.random.default_rng(0)
    with atomic(path) as scratch:
        np.savez(
            scratch, **{n: SIMULATIONS[n].population.draw(ROWS, rng) for n in ("normal", "binary")}
        )


def make_copies(method, original, domain, plan, copies, rows=ROWS):
    """The processor seconds that these copies take."""
    rng = np.random.default_rng(0)
    noise = [Noise(source) for source in rng.spawn(copies)]
    start = clock("cpu")
    for _, _, model in method.fit([original] * copies, domain, [plan], noise):
        if isinstance(model, Failure):
            sys.exit(f"{method.name} failed: {model.reason}")
        model.sample(rows, rng)
    return clock("cpu") - start


def peak_mb():
    """This process's own peak; getrusage would start from that of its parent."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def products(method, original, domain, plan):
    """The operations in a copy's matrix products, and the core's best rate in a large one."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    # torch cannot count in a compiled engine, but the stacked one has the same products.
    fit = import_module(replace(method, device="cuda").backend.module).fit
    noise = [Noise(np.random.default_rng(0))]
    with FlopCounterMode(display=False) as counter:
        next(fit(method, [original], domain, [replace(plan, steps=1)], noise))
    matrix, seconds = torch.randn(1024, 1024), []
    for _ in range(20):
        start = time.process_time()
        matrix @ matrix
        seconds.append(time.process_time() - start)
    return {
        "gflop_per_copy": counter.get_total_flops() * plan.steps / 1e9,
        "peak_gflops": 2 * 1024**3 / min(seconds) / 1e9,
    }


def measure(originals, name, kind, path):
    case = CASES[name]
    method = METHODS[name](engine="library" if kind == "library" else "fast")
    original, domain = np.load(originals)[case.simulation], SIMULATIONS[case.simulation].domain
    # Lazy imports are paid once a job, not once a copy. This budget buys the shortest training.
    small = original[:1000]
    make_copies(method, small, domain, method.plan(domain, 1000, Budget(0.15, 1e-6), 1), 1, 1000)

    plan = method.plan(domain, ROWS, TOTAL, COPIES)
    assert isinstance(plan, Plan), plan
    if "block" in kind and case.scaling_steps:
        plan, original = replace(plan, steps=case.scaling_steps), original[: case.scaling_rows]
    copies = {"library": case.library_copies, "ten_blocks": 10 * case.block}.get(kind, case.block)
    seconds = make_copies(method, original, domain, plan, copies)
    timing = {"synthesizer": name, "kind": kind, "copies": copies, "steps": plan.steps}
    timing |= {"seconds_per_copy": seconds / copies, "peak_mb": peak_mb()}
    if kind == "fast" and isinstance(method, Gan):
        timing |= products(method, original, domain, plan)
    write_text(path, json.dumps(timing))


def write_csv(path, rows):
    with atomic(path) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({k: f"{v:.4g}" if isinstance(v, float) else v for k, v in row.items()})


def tabulate(engines_path, products_path, scaling_path, *paths):
    found = defaultdict(list)
    for path in paths:
        timing = json.loads(Path(path).read_text())
        found[timing["synthesizer"], timing["kind"]].append(timing)
    engines, shares, scaling = [], [], []
    for name in CASES:
        fast, one, ten = (found[name, kind][-1] for kind in ("fast", "block", "ten_blocks"))
        slow, quick = (
            [timing["seconds_per_copy"] for timing in found[name, kind]]
            for kind in ("library", "fast")
        )
        ratios = np.divide(slow, quick)
        engines.append(
            {
                "synthesizer": name,
                "device": "cpu",
                "library_seconds_per_copy": median(slow),
                "fast_seconds_per_copy": median(quick),
                "ratio": median(ratios),
                "least_ratio": min(ratios),
                "greatest_ratio": max(ratios),
                "peak_mb": fast["peak_mb"],
            }
        )
        if "peak_gflops" in fast:
            rate = fast["gflop_per_copy"] / median(quick)
            shares.append(
                {key: fast[key] for key in ("synthesizer", "gflop_per_copy", "peak_gflops")}
                | {"gflops": rate, "share_of_peak_pct": 100 * rate / fast["peak_gflops"]}
            )
        scaling.append(
            {
                "synthesizer": name,
                "shortened_to_updates": CASES[name].scaling_steps or "",
                "original_rows": CASES[name].scaling_rows,
                "copies": one["copies"],
                "seconds": one["seconds_per_copy"] * one["copies"],
                "tenfold_seconds": ten["seconds_per_copy"] * ten["copies"],
                "peak_mb": one["peak_mb"],
                "tenfold_peak_mb": ten["peak_mb"],
            }
        )
    for path, rows in ((engines_path, engines), (products_path, shares), (scaling_path, scaling)):
        write_csv(path, rows)


if __name__ == "__main__":
    {"draw": draw, "time": measure, "tabulate": tabulate}[sys.argv[1]](*sys.argv[2:])
