"""Score `tailored` on the battery, under its own constants and under others.

    python choose_constants.py OUT.csv --table CSV SCHEMA ANALYSES ROWS --try END_DOUBT=2 ...

Each table is a population, from which samples of ROWS rows are drawn. Every trial gets the same
samples and seeds. Results are added to OUT.csv, so a run that was stopped carries on. Prefer the
constants with the narrowest intervals among those that cover, and then report other tables.
"""

import argparse
import ast
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from dipstick.experiment.battery import battery
from dipstick.formulas.analysis import read_analyses
from dipstick.formulas.design import Design
from dipstick.formulas.sample import WeightedTable
from dipstick.models.sampling import Replicates
from dipstick.pooling.rules import apply_rule, replicate_interval, summarise
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.confidential import read_data
from dipstick.schemas.schema import load_schema
from dipstick.seeds import stream
from dipstick.synthesizers.tailored import Tailored, constants
from dipstick.synthesizers.tailored.measure.steps import models

COPIES, DELTA, POOR = 5, 1e-6, 0.75
RUN = ["trial", "epsilon", "table", "rows", "replication"]


class Population:
    def __init__(self, data: str, schema: str, analyses: str, rows: str, seed: int) -> None:
        self.name, self.rows, self.seed = Path(data).name.split(".")[0], int(rows), seed
        self.schema = load_schema(Path(schema))
        self.array = to_array(read_data(Path(data), self.schema, None, None), self.schema)
        self.declared, frame = read_analyses(analyses), to_frame(self.array, self.schema)
        self.fits = []
        kinds = {"declared": self.declared} | battery(self.array, self.schema, seed)
        for kind, drawn in kinds.items():
            for design in (Design(analysis, self.schema) for analysis in drawn):
                self.fits.append((kind, design, design.fit(design.encode(frame))))

    def scored(self, epsilon: float, replication: int) -> Iterator[pd.DataFrame]:
        """Each term's error and half width: by the original, the weighted table and the copies."""
        rng = stream(self.seed, self.name, replication)
        sample = rng.choice(self.array, self.rows)
        private = PrivateTable(sample, Budget(epsilon, DELTA), Noise(rng))
        (model,) = models(Tailored().told(self.schema, self.declared), private, (), COPIES, rng)
        made, original = model.weighted, to_frame(sample, self.schema)
        replicates = Replicates(made.weights, made.replicates, made.scale)
        table = WeightedTable(to_frame(made.values, self.schema), replicates, made.maybe_empty)
        copies = [to_frame(model.sample(model.rows, rng), self.schema) for _ in range(COPIES)]
        for at, (kind, design, truth) in enumerate(self.fits):
            kept = kind == "main effects" and set(design.columns) <= set(model.findings.groups[0])
            sources = ["original", "weighted"] + ["copies"] * (kept or kind == "declared")
            for source in sources:
                estimates = upper = np.full(len(truth.terms), np.nan)
                with suppress(ValueError):  # a fit that fails gives no interval, and is counted
                    if source == "weighted":
                        sure = table.sure(design.compared)
                        fit = design.fit(design.encode_rows(sure.frame)[0], True, sure.replicates)
                        found, whole = fit.estimates, fit.spread.covariance().diagonal()
                        interval = replicate_interval(found, whole, fit.spread.df)
                    else:
                        frames = copies if source == "copies" else [original]
                        fits = [design.fit(design.encode_rows(f)[0], True) for f in frames]
                        parts = summarise([f.estimates for f in fits], [f.variances for f in fits])
                        interval = apply_rule("tp" if fits[1:] else "naive", *parts, len(fits))
                    estimates, upper = (interval.lower + interval.upper) / 2, interval.upper
                errors = {"error": estimates - truth.estimates, "half": upper - estimates}
                terms = [f"{at} {term}" for term in truth.terms]
                yield pd.DataFrame({"source": source, "kind": kind, "term": terms, **errors})


def trying(trial: str) -> AbstractContextManager[object]:
    """Give the constants in "A=1; B=2" those values."""
    pairs = (part.strip().split("=") for part in trial.split(";") if trial != "none")
    values = {name: ast.literal_eval(value) for name, value in pairs}
    return patch.multiple(constants, **values) if values else nullcontext()


def measures(found: pd.DataFrame) -> pd.Series:
    """In percent, but for the width: the median over terms, as a multiple of the original's."""
    given = found.dropna(subset="half")
    terms = given.groupby(["table", "term"])[["covers", "half", "original"]].mean()
    runs = given.groupby("replication").covers.mean()
    return pd.Series(
        {
            "replications": len(runs),
            "coverage": 100 * given.covers.mean(),
            "error": 100 * runs.sem(),
            "poor terms": 100 * (terms.covers < POOR).mean(),
            "width": (terms.half / terms.original).median(),
            "no interval": 100 * found.half.isna().mean(),
        }
    )


def summary(found: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    original = found[found.source == "original"].set_index([*RUN, "term"]).half.rename("original")
    found = found.join(original, on=[*RUN, "term"])
    found = found.assign(covers=found.error.abs() <= found.half, declared=found.kind == "declared")
    keys = [found[name].rename(None) for name in ["trial", "epsilon", "declared", "source", *by]]
    return found.groupby(keys).apply(measures).round(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--table", nargs=4, action="append", default=[])
    parser.add_argument("--try", dest="trials", action="append", default=["none"])
    parser.add_argument("--epsilon", type=float, default=2)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the battery and the samples")
    parser.add_argument("--by", action="append", default=[], choices=["table", "kind"])
    given = parser.parse_args()
    done = set(pd.read_csv(given.out)[RUN].itertuples(False, None)) if given.out.exists() else ()
    tables = [Population(*table, given.seed) for table in given.table]
    for replication, table, trial in product(range(given.replications), tables, given.trials):
        if (run := (trial, given.epsilon, table.name, table.rows, replication)) not in done:
            with trying(trial):
                found = pd.concat(table.scored(given.epsilon, replication))
            found = found.assign(**dict(zip(RUN, run, strict=True)))
            found.to_csv(given.out, mode="a", header=not given.out.exists(), index=False)
    print(summary(pd.read_csv(given.out), given.by).to_string())


if __name__ == "__main__":
    main()
