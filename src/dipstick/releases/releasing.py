"""Release private synthetic copies of a table."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.privacy.budget import Budget
from dipstick.releases.census import Missing
from dipstick.releases.package import describe, write_package
from dipstick.releases.request import Request, check_range
from dipstick.releases.synthesis import Synthesis
from dipstick.seeds import stream
from dipstick.synthesizers.noise import Noise
from dipstick.tables.schema import load_schema
from dipstick.tables.values import mention_lost_levels, tell_steward, to_array, to_frame


@dataclass(frozen=True, repr=False)
class Release:
    """Synthetic copies, and the content of the datapackage.json that describes them."""

    copies: list[pd.DataFrame]
    manifest: dict[str, Any]

    def write(self, folder: str | Path) -> None:
        """Write copy_1.csv onwards and datapackage.json to a new or empty folder."""
        write_package(Path(folder), self.manifest, self.copies)

    def __repr__(self) -> str:
        return f"<Release: {summary(self.manifest)}>"


def summary(package: Mapping[str, Any]) -> str:
    details = package["dipstick"]
    guarantee = details["guarantee"]
    return (
        f"{details['copies']} copies by {details['method']}, with ε = {guarantee['epsilon']:g} and "
        f"δ = {guarantee['delta']:g} in total"
        + ("" if details["for_publication"] else "; seeded, so not for publication")
    )


def _noise(seed: int | None) -> Noise:
    if seed is not None:
        check_range("seed", seed, 0, 2**64, whole=True)
        return Noise(stream(seed, "release"))
    from dipstick.synthesizers.opendp_noise import OpenDPNoise

    return OpenDPNoise()


def _advise(synthesis: Synthesis, array: np.ndarray) -> None:
    request = synthesis.request
    if dropped := synthesis.incomplete().sum():
        tell_steward(
            f"{dropped:,} rows are left out, because they have missing values in columns with too "
            "few of them to show through the noise. `dipstick check` shows any bias from this."
        )
    for field, missing, values in zip(
        request.schema.fields, synthesis.census.missing, array.T, strict=True
    ):
        if missing is Missing.ALWAYS and not np.isnan(values).all():
            tell_steward(
                f"column {field.name!r} has too few values to show through the noise, so it is "
                "missing throughout the copies."
            )
    kept = len(array) - dropped
    if request.rows and abs(request.rows - kept) > 0.05 * kept:
        tell_steward(
            f"the release rests on {kept:,} rows but {request.rows:,} were declared, so analysts' "
            "intervals will have the wrong width."
        )
    if request.total.delta * len(array) >= 1:
        tell_steward("δ is at least one over the number of rows, which protects little. Lower it.")
    if synthesis.mostly_noise:
        warnings.warn(
            "The noise rivals the counts, so the copies may be mostly noise. Use fewer columns, "
            "levels or copies, or a larger ε, and rehearse with `dipstick check`.",
            stacklevel=4,
        )
    if not request.analyses and len(synthesis.keeps.groups) > 1:
        warnings.warn(
            "The full table is too large and no analysis is declared, so the copies keep no "
            "dependence between columns. Declare each analysis that they should support.",
            stacklevel=4,
        )


def prepare(
    frame: pd.DataFrame, request: Request, seed: int | None
) -> tuple[dict[str, Any], Iterator[pd.DataFrame]]:
    """The package's description, and the copies one at a time, so that memory holds only one."""
    noise = _noise(seed)
    array = to_array(frame, request.schema)
    synthesis = Synthesis(array, request, noise)
    _advise(synthesis, array)
    rng = np.random.default_rng() if seed is None else stream(seed, "copies")
    copies = (to_frame(copy, request.schema) for copy in synthesis.copies(rng))
    return describe(synthesis, seeded=seed is not None), copies


def release(
    frame: pd.DataFrame,
    schema: str | Path | Mapping[str, Any],
    *,
    epsilon: float,
    delta: float,
    copies: int = 5,
    method: str = "moments",
    analyses: str | Sequence[str] | None = None,
    rows: int | None = None,
    seed: int | None = None,
) -> Release:
    """Make synthetic copies that are (ε, δ)-differentially private, all of them together.

    `schema` is a Frictionless Table Schema or its path; it must not be derived from `frame`.
    `method` is "moments" or "marginals", and `analyses` are formulas that the copies should
    support. `rows` declares a public row count; without it the copies get a noisy one. A `seed`
    makes the result repeatable, and unfit for publication.

    Values that break the schema are reported as warnings, which are not private.
    """
    formulas = (analyses,) if isinstance(analyses, str) else tuple(analyses or ())
    request = Request(load_schema(schema), Budget(epsilon, delta), copies, method, formulas, rows)
    package, frames = prepare(frame, request, seed)
    mention_lost_levels(frame, request.schema)
    return Release(list(frames), package)
