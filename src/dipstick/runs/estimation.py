"""Analyse every copy of a block, and keep each estimate q with its variance u."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment.copies import WEIGHTED, Gap, Place
from dipstick.experiment.estimator import Estimator
from dipstick.experiment.replications import estimate_copies
from dipstick.experiment.scenario import Scenario
from dipstick.runs.blocks import Block
from dipstick.runs.originals import described, read_originals
from dipstick.runs.synthesis import read_copies
from dipstick.seeds import stream
from dipstick.synthesizers.protocol import Weighted


def _label(rows: pd.DataFrame, estimator: Estimator) -> pd.DataFrame:
    labels = {name: (e.analysis.label, e.term, e.role) for name, e in estimator.estimands.items()}
    table = pd.DataFrame.from_dict(labels, "index", columns=["analysis", "term", "role"])
    return rows.join(table, on="estimand")


def _fidelity(
    block: Block,
    scenario: Scenario,
    keys: Mapping[str, Any],
    originals: list[np.ndarray],
    copies: Iterable[tuple[Place, Any]],
) -> pd.DataFrame:
    """Measures of each copy as rows of estimates without variance, so that q̄ is their mean."""
    from dipstick.experiment.fidelity import Fidelity  # needs pydantic, which is slow to import

    fidelity = Fidelity(scenario.schema, scenario.population.array, **keys)  # type: ignore[union-attr]
    observed, rows = [fidelity.of(original, original) for original in originals], []
    for (e, r, number), copy in copies:
        if isinstance(copy, Weighted):
            copy = copy.drawn(len(originals[r]), stream(block.seed, "drawn", block.replications[r]))
        values = {} if isinstance(copy, Gap) else fidelity.of(copy, originals[r])
        outcome = copy if isinstance(copy, Gap) else ("ok", "")
        place = block.epsilons[e], block.replications[r], number
        for name, own in observed[r].items():
            rows.append((*place, name, name, own, values.get(name, np.nan), *outcome))
    columns = "epsilon replication copy estimand term q_obs q status reason"
    frame = pd.DataFrame(rows, columns=columns.split())
    return frame.assign(u=0.0, u_obs=0.0, analysis="", role="fidelity")


def estimate_block(
    block: Block, scenario: Scenario, folder: Path, copies_file: Path, notes_file: Path
) -> pd.DataFrame:
    """One row for each ε, replication, copy and estimand, with a reason wherever q is missing."""
    estimator, originals = Estimator(scenario), read_originals(block, scenario, folder)
    notes = json.loads(notes_file.read_bytes())
    stored = block, len(scenario.domain), copies_file, notes
    observed, copies = list(map(estimator.estimate, originals)), read_copies(*stored)
    rows = estimate_copies(estimator, observed, copies, block.epsilons, block.replications)
    if block.table:
        rows = _label(rows, estimator)
        if keys := described(folder)["fidelity"]:
            measured = _fidelity(block, scenario, keys, originals, read_copies(*stored))
            rows = pd.concat([rows, measured], ignore_index=True)
    return rows.assign(
        simulation=block.simulation,
        synthesizer=block.synthesizer,
        variant=block.variant,
        engine=block.engine,
        device=block.device,
        m=block.m,
        seconds=notes["seconds"] / (rows["copy"] != WEIGHTED).sum(),
        warning=notes["warning"],
    )
