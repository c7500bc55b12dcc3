"""Every step that touches the real rows. They reach the result through the ledger alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dipstick.analyses.analysis import Analysis
from dipstick.analyses.arrays import Floats
from dipstick.analyses.design import Design, design_for
from dipstick.privacy.ledger import Answer, Ledger
from dipstick.synthesizers.tailored import shares
from dipstick.synthesizers.tailored.chain import Chain
from dipstick.synthesizers.tailored.classes import Classes
from dipstick.synthesizers.tailored.declared import Linearised, Rows
from dipstick.synthesizers.tailored.dependence import measure_dependence, weighted_dependence
from dipstick.synthesizers.tailored.findings import Findings, Standing
from dipstick.synthesizers.tailored.general import General, supported
from dipstick.synthesizers.tailored.margins import Margin, measure_margins
from dipstick.synthesizers.tailored.numerics import beside, chunks, single
from dipstick.synthesizers.tailored.questions import Last, Pilot
from dipstick.synthesizers.tailored.rule_keeping import Keeper
from dipstick.synthesizers.tailored.tilting import Tilt
from dipstick.tables.schema import Schema

LEAST_ROWS = 10
POOL_ROWS = (12_000, 40_000)
REAL_ROWS_AT_ONCE = 32_768
MOST_KEPT_CELLS = 4e7
"""The real rows' encodings are kept between questions if they are no larger than this."""
FIRST_CHANCE, SECOND_CHANCE = 0.1, 0.02
MOST_PARAMETERS = 500
MOST_CONTRASTS, CONTRASTS_IN_ALL = 24, 600


@dataclass(frozen=True)
class Gaps:
    """Whether each value is missing, in the columns that have missing values."""

    columns: list[int]
    shares: Floats

    @classmethod
    def of(cls, margins: Sequence[Margin]) -> "Gaps":
        absent = np.array([margin.shares[-1] for margin in margins])
        columns = np.flatnonzero((absent > 0) & (absent < 1))
        return cls(columns.tolist(), absent[columns])

    def __call__(self, rows: Rows) -> np.ndarray:
        return single(np.isnan(rows.values[:, self.columns]) - self.shares)

    @property
    def ridge(self) -> Floats:
        return 0.02 * self.shares * (1 - self.shares)


@dataclass(frozen=True)
class Measured:
    """What the copies are made from. No real row is in it."""

    schema: Schema
    rows: float
    chain: Chain
    gaps: Gaps
    last: Last
    means: Answer
    """Of `last`, over the real rows."""
    pilot: Pilot | None
    shape: Floats
    """The means that the pilot's entries on standard errors have in the weighted pool."""
    findings: Findings


def _within(table: Floats, schema: Schema) -> Floats:
    table = np.array(table, dtype=float, order="F")
    for values, field in zip(table.T, schema.fields, strict=True):
        low, high = field.bounds
        if field.constraints.required:
            values[np.isnan(values)] = field.filler
        np.clip(values.round() if field.whole or field.levels else values, low, high, out=values)
    return table


class _Declared:
    """The declared analyses that are still honoured, and why the others are not."""

    def __init__(self, analyses: Sequence[Analysis], schema: Schema, pool: Rows) -> None:
        self.obstacles: list[str | None] = [None] * len(analyses)
        self.fits: dict[int, Linearised] = {}
        self._pool = pool
        self.designs: dict[int, Design] = {}
        for j, analysis in enumerate(analyses):
            try:
                design = design_for(analysis, schema)
                if design.row_wise_obstacle:
                    raise ValueError(design.row_wise_obstacle)
                pool.freeze(design)
                self.designs[j] = design
            except ValueError as error:
                self.obstacles[j] = str(error)

    def linearise(self, weights: Floats) -> list[Linearised]:
        """An analysis that fails at these weights keeps its last fit, if it has one."""
        for j, design in self.designs.items():
            start = self.fits[j].fit.parameters if j in self.fits else None
            try:
                fitted = Linearised(design, self._pool, weights, start)
            except ValueError as error:  # LinAlgError is one too
                if j not in self.fits:
                    self.obstacles[j] = f"it cannot be fitted to the synthetic rows: {error}"
                continue
            if (
                sum(len(one) for k, one in self.fits.items() if k != j) + len(fitted)
                > MOST_PARAMETERS
            ):
                self.obstacles[j] = (
                    f"the declared analyses have over {MOST_PARAMETERS} terms in all"
                )
            else:
                self.fits[j], self.obstacles[j] = fitted, None
        return [self.fits[j] for j in sorted(self.fits)]


class _Real:
    """The real rows, which answer a question only through the ledger."""

    def __init__(self, table: Floats, schema: Schema, ledger: Ledger, rows: float) -> None:
        self._table, self._schema, self._ledger, self._rows = table, schema, ledger, rows
        self._kept: list[Rows] = []

    def _parts(self, question: Pilot | Last) -> Iterator[Rows]:
        if self._kept:
            yield from self._kept
            return
        for start in range(0, len(self._table), REAL_ROWS_AT_ONCE):
            part = Rows(self._table[start : start + REAL_ROWS_AT_ONCE], self._schema)
            if self._rows * question.declared < MOST_KEPT_CELLS:
                self._kept.append(part)
            yield part

    def mean(self, question: Pilot | Last, share: float) -> Answer:
        vectors = map(question, self._parts(question))
        pieces = (part[at] for part in vectors for at in chunks(*part.shape))
        sums, noise = self._ledger.sums(pieces, len(question), share)
        return Answer(sums / self._rows, noise / self._rows)


def measure(
    table: Floats,
    schema: Schema,
    analyses: Sequence[Analysis],
    ledger: Ledger,
    rng: np.random.Generator,
) -> Measured:
    table, keeper = _within(table, schema), Keeper(schema)
    (count,), noise = ledger.counts(np.zeros(len(table), np.intp), 1, shares.COUNT)
    rows = max(count, noise, LEAST_ROWS)
    margins, bins = measure_margins(table, schema.fields, rows, ledger)
    most = min(MOST_CONTRASTS, CONTRASTS_IN_ALL // len(margins))
    columns = [Classes.of(margin, most, j in keeper.ruled) for j, margin in enumerate(margins)]
    chain = Chain(measure_dependence(columns, bins, rows, ledger), keeper, FIRST_CHANCE, rng)

    values, classes = chain.draw(int(np.clip(rows, *POOL_ROWS)), rng)
    pool, real = Rows(values, schema), _Real(table, schema, ledger, rows)
    declared, gaps = _Declared(analyses, schema, pool), Gaps.of(margins)
    weights, pilot = np.full(len(values), 1 / len(values)), None
    shaping = np.zeros((len(values), 0), np.float32)

    def tilted(features: np.ndarray, means: Floats, ridge: Floats) -> Floats:
        tilt = Tilt(np.concatenate([ridge, gaps.ridge]), rows=POOL_ROWS[0] / 10)
        target = np.concatenate([means, np.zeros(len(gaps.shares))])
        return tilt.weights(beside([features, gaps(pool)]), weights, target)[0]

    for share in shares.PILOTS:
        if fits := declared.linearise(weights):
            pilot = Pilot(fits, pool, weights)
            means, noise = real.mean(pilot, share)
            piloted = pilot(pool)
            weights = tilted(piloted, means, pilot.ridge(noise))
            shaping = piloted[:, pilot.shape]

    fits, noise = declared.linearise(weights), ledger.noise(ledger.left)
    first = [schema.names.index(name) for d in declared.designs.values() for name in d.columns]
    crossed = supported(margins, first, rows / noise)
    last = Last(fits, General(margins, crossed, values, weights), pool, weights, rows, noise)
    answer = real.mean(last, ledger.left)
    weights = tilted(last.of_pool, answer.values, last.ridge(answer.noise))

    tails = {j: fit.tail_terms(pool, weights, rows) for j, fit in declared.fits.items()}
    findings = Findings.of(
        schema,
        margins,
        crossed,
        [
            Standing(obstacle, declared.designs[j].columns if j in tails else (), tails.get(j, ()))
            for j, obstacle in enumerate(declared.obstacles)
        ],
        count,
        ledger.noise(shares.MARGINS / len(margins)),
        keeper.starved,
    )
    shape = single(weights) @ shaping
    chain = Chain(weighted_dependence(columns, classes, weights), keeper, SECOND_CHANCE, rng)
    size = max(count, LEAST_ROWS)
    return Measured(schema, size, chain, gaps, last, answer, pilot, shape, findings)
