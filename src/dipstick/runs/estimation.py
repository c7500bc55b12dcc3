"""Analyse every copy of a block, and keep each estimate q with its variance u."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.coverage.estimates import estimate
from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.runs.blocks import Block
from dipstick.runs.synthesis import read_originals


def estimate_block(
    block: Block, originals_folder: Path, copies_file: Path, notes_file: Path
) -> pd.DataFrame:
    """One row for each ε, replication, copy and estimand, with a reason wherever q is missing."""
    design, truth = DESIGNS[block.simulation], POPULATIONS[block.simulation].truth
    observed = [estimate(design, table) for table in read_originals(block, originals_folder)]
    copies = np.load(copies_file, mmap_mode="r")
    notes = json.loads(notes_file.read_text(encoding="utf-8"))
    gaps = {(e, r, copy): (status, reason) for e, r, copy, status, reason in notes["gaps"]}
    rows = []
    for e, r, copy in np.ndindex(copies.shape[:3]):
        gap = gaps.get((e, r, copy))
        estimates = {} if gap else estimate(design, copies[e, r, copy])
        for estimand, (q_obs, u_obs, _) in observed[r].items():
            q, u, problem = (np.nan, np.nan, "") if gap else estimates[estimand]
            outcome = gap or ("failed" if problem else "ok", problem)
            place = (block.epsilons[e], block.replications[r], copy, estimand)
            rows.append((*place, truth[estimand], q_obs, u_obs, q, u, *outcome))
    columns = "epsilon replication copy estimand truth q_obs u_obs q u status reason"
    return pd.DataFrame(rows, columns=columns.split()).assign(
        simulation=block.simulation,
        synthesizer=block.synthesizer,
        variant=block.variant,
        engine=block.method.engine,
        device=block.settings.get("device", "cpu"),
        m=block.m,
        seconds=notes["seconds"] / len(rows),
    )
