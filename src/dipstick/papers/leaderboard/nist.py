"""NIST's benchmark: release the whole table `acs`, with nothing declared, for SDNist to score."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.experiment.k_marginal import KMarginal
from dipstick.papers.leaderboard.tables import COIN
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.releases.request import Request
from dipstick.releases.synthesis import synthesise
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import Schema, load_schema
from dipstick.seeds import stream

DEMOGRAPHIC = "AGEP SEX MSP RAC1P HOUSING_TYPE OWN_RENT EDU PINCP_DECILE DVET DEYE"
COPIES = 5
DENSEST = 52864.7  # in NIST's dictionary


def k_marginal(schema: Schema, original: np.ndarray, copy: np.ndarray) -> float:
    """With what SDNist does to this table: areas, its own bins of density, and whole numbers."""
    density = np.array([150, *np.geomspace(10, DENSEST + 500, 21)[8:-1]])
    return KMarginal(schema, np.trunc(original), "PUMA", {"DENSITY": density}).of(np.trunc(copy))


def married_children(frame: pd.DataFrame) -> float:
    """The percentage of those under 15 with any marital status. In the original it is zero."""
    return float(100 * (frame.MSP[frame.AGEP < 15] != "N").mean())


def release(
    table: Path, schema_file: Path, columns: str, total: Budget, seed: int, folder: Path
) -> pd.DataFrame:
    """Write the original, the weighted table's rows and one copy, and give our own scores."""
    whole = load_schema(schema_file)
    kept = DEMOGRAPHIC.split() if columns == "demographic" else set(whole.names) - {COIN}
    schema = Schema.model_validate({"fields": [f for f in whole.fields if f.name in kept]})
    read = read_data(table, whole, None, None)
    original = to_array(read.loc[read[COIN] == "heads", schema.names], schema)
    rng, started = stream(seed, "nist", folder.name), time.process_time()
    contents, copies = synthesise(original, Request(schema, total, COPIES, "tailored"), Noise(rng))
    assert contents.weighted is not None
    seconds = {"weighted": time.process_time() - started}
    made = {"weighted": contents.weighted.drawn(contents.rows, rng), "copy": next(copies(rng))}
    seconds["copy"] = time.process_time() - started
    rows = []
    for name, values in {"original": original, **made}.items():
        frame = to_frame(values, schema)
        frame.to_csv(folder / f"{name}.csv", index=False, na_rep="N")
        scores = k_marginal(schema, original, values), married_children(frame), seconds.get(name)
        rows.append((columns, total.epsilon, total.delta, name, *scores))
    names = "columns epsilon delta rows our_k_marginal married_children_pct seconds"
    return pd.DataFrame(rows[1:], columns=names.split())
