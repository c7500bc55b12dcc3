"""Release private synthetic copies of a table."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import analyses_of
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise, OpenDPNoise
from dipstick.releases import screening
from dipstick.releases.folder import Release
from dipstick.releases.package import describe, tables
from dipstick.releases.request import DEFAULT_METHOD, Request, check_range
from dipstick.releases.synthesis import synthesise
from dipstick.schemas.arrays import mention_lost_levels
from dipstick.schemas.confidential import read_data, read_identifiers
from dipstick.schemas.schema import load_schema
from dipstick.seeds import stream

LARGEST_DELTA = 1e-3


def noise_source(request: Request, seed: int | None) -> Noise:
    if seed is not None:
        check_range("seed", seed, 0, 2**64, whole=True)
        return Noise(stream(seed, "release"))
    if (delta := request.total.delta) > LARGEST_DELTA:
        raise ValueError(
            f"delta must be at most {LARGEST_DELTA:g} for publication, not {delta:g}, since it "
            "allows that chance of exposing each row. Keep it well below one over the number of "
            "rows, such as 1e-6, or give a seed for a trial."
        )
    return OpenDPNoise()


def read_admitted(
    path: Path, request: Request, encoding: str | None, sheet: str | None
) -> np.ndarray:
    how = request.schema, encoding, sheet
    frame = read_data(path, *how)
    people = frame if request.one_row_each else read_identifiers(frame, path, *how)
    return screening.admitted(frame, request, people)


def prepare(
    rows: Callable[[], np.ndarray], request: Request, seed: int | None
) -> tuple[dict[str, Any], Iterator[pd.DataFrame]]:
    """The package's description, and its tables one at a time, so that memory holds only one."""
    noise, array = noise_source(request, seed), rows()  # so a bad seed shows before a long read
    screening.before_measuring(array, request)
    contents, copies = synthesise(array, request, noise)
    screening.after_measuring(array, contents)
    for caution in contents.cautions():
        warnings.warn(caution, stacklevel=3)
    rng = np.random.default_rng() if seed is None else stream(seed, "copies")
    return describe(contents, seeded=seed is not None), tables(contents, copies(rng))


def release(
    frame: pd.DataFrame,
    schema: str | Path | Mapping[str, Any],
    *,
    epsilon: float,
    delta: float,
    copies: int = 5,
    method: str = DEFAULT_METHOD,
    analyses: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = None,
    rows: int | None = None,
    seed: int | None = None,
    accept: str | Sequence[str] | None = None,
    one_row_each: bool = False,
) -> Release:
    """Make synthetic data that are (ε, δ)-differentially private, all of them together.

    They are `copies`, and under `tailored` also a `weighted` table that serves any analysis.

    Args:
        frame: The confidential table. Values that break the schema are reported as warnings, or
            refused if they would bias the copies. Neither is private.
        schema: A Frictionless Table Schema or its path. It must not be derived from `frame`.
        epsilon: The total ε.
        delta: The total δ, at most 0.001 unless there is a seed.
        copies: How many copies to make.
        method: tailored, moments or marginals.
        analyses: What should be most precise. Each is a formula, or a mapping of `pool`'s
            arguments, such as {"formula": "y ~ x", "family": "poisson"}.
        rows: A row count that is public. The noise then covers replacing a row, and is up to twice
            as large. Without it, the copies' size is a noisy count.
        seed: Makes the result repeatable, and unfit for publication.
        accept: Columns and rules that are released even if the table does not fit them.
        one_row_each: Says that each row is another person, even if an identifier repeats.
    """
    declared = () if analyses is None else tuple(analyses_of(analyses))
    accepted = (accept,) if isinstance(accept, str) else tuple(() if accept is None else accept)
    public, total = load_schema(schema), Budget(epsilon, delta)
    request = Request(public, total, copies, method, declared, rows, accepted, one_row_each)
    package, frames = prepare(lambda: screening.admitted(frame, request, frame), request, seed)
    mention_lost_levels(frame, public)
    made = Release(list(islice(frames, copies)), package, next(frames, None))
    for copy in made.copies:  # for `pool`, which may get them without a manifest
        if rows:
            copy.attrs["size_ratio"] = package["dipstick"]["size_ratio"]
        if public.identifier:
            copy.attrs["person"] = public.identifier
    return made
