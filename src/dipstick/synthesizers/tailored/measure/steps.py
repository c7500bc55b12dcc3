"""The engine of `tailored`: its measurements in order, each chosen from the answers before it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design, design_for
from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.schema import Schema
from dipstick.synthesizers import private
from dipstick.synthesizers.protocol import Domain
from dipstick.synthesizers.tailored import Tailored
from dipstick.synthesizers.tailored.features.bins import within
from dipstick.synthesizers.tailored.features.general import General, supported
from dipstick.synthesizers.tailored.features.questions import Last, Pilot
from dipstick.synthesizers.tailored.features.scores import Linearised, Rows, SyntheticRows
from dipstick.synthesizers.tailored.generate.chain import Chain
from dipstick.synthesizers.tailored.generate.copies import Copies, Gaps, Measured
from dipstick.synthesizers.tailored.generate.dependence import Classes, weighted_dependence
from dipstick.synthesizers.tailored.generate.findings import Findings, Standing
from dipstick.synthesizers.tailored.generate.rules import Keeper
from dipstick.synthesizers.tailored.generate.weights import Tilt
from dipstick.synthesizers.tailored.measure import COUNT_SHARE, MARGINS_SHARE, PILOT_SHARES
from dipstick.synthesizers.tailored.measure.columns import measure_dependence, measure_margins
from dipstick.synthesizers.tailored.numerics import beside, single

LEAST_ROWS = 10
POOL_ROWS = (12_000, 40_000)
MOST_KEPT_CELLS = 4e7
"""The real rows' encodings are kept between questions if they are no larger than this."""
FIRST_CHANCE, SECOND_CHANCE = 0.1, 0.02
MOST_PARAMETERS = 500
MOST_CONTRASTS, CONTRASTS_IN_ALL = 24, 600


class _Declared:
    """The declared analyses that are still honoured, and why the others are not."""

    def __init__(self, analyses: Sequence[Analysis], schema: Schema, pool: SyntheticRows) -> None:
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


def measure(
    table: PrivateTable, schema: Schema, analyses: Sequence[Analysis], rng: np.random.Generator
) -> Measured:
    table, keeper = table.map(partial(within, schema=schema)), Keeper(schema)
    (count,), noise = table.count().noisy(COUNT_SHARE)
    rows = max(count, noise, LEAST_ROWS)
    margins, binned = measure_margins(table, schema.fields, rows)
    most = min(MOST_CONTRASTS, CONTRASTS_IN_ALL // len(margins))
    columns = [Classes.of(margin, most, j in keeper.ruled) for j, margin in enumerate(margins)]
    chain = Chain(measure_dependence(binned, columns, rows), keeper, FIRST_CHANCE, rng)

    values, classes = chain.draw(int(np.clip(rows, *POOL_ROWS)), rng)
    pool, encoded = SyntheticRows(values, schema), table.map(partial(Rows, schema=schema))
    declared, gaps = _Declared(analyses, schema, pool), Gaps.of(margins)
    weights, pilot = np.full(len(values), 1 / len(values)), None
    shaping = np.zeros((len(values), 0), np.float32)

    def mean(question: Pilot | Last, share: float) -> Answer:
        if rows * question.declared < MOST_KEPT_CELLS:
            total = encoded.sums(question, len(question))
        else:
            total = table.sums(lambda part: question(Rows(part, schema)), len(question))
        sums, noise = total.noisy(share)
        return Answer(sums / rows, noise / rows)

    def tilted(features: np.ndarray, means: Floats, ridge: Floats) -> Floats:
        tilt = Tilt(np.concatenate([ridge, gaps.ridge]), rows=POOL_ROWS[0] / 10)
        target = np.concatenate([means, np.zeros(len(gaps.shares))])
        return tilt.weights(beside([features, gaps(pool)]), weights, target)[0]

    for share in PILOT_SHARES:
        if fits := declared.linearise(weights):
            pilot = Pilot(fits, pool, weights)
            means, noise = mean(pilot, share)
            piloted = pilot(pool)
            weights = tilted(piloted, means, pilot.ridge(noise))
            shaping = piloted[:, pilot.shape]

    fits, noise = declared.linearise(weights), table.noise(table.left)
    first = [schema.names.index(name) for d in declared.designs.values() for name in d.columns]
    crossed = supported(margins, first, rows / noise)
    last = Last(fits, General(margins, crossed, values, weights), pool, weights, rows, noise)
    answer = mean(last, table.left)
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
        table.noise(MARGINS_SHARE / len(margins), counts=True),
        keeper.starved,
    )
    shape = single(weights) @ shaping
    chain = Chain(weighted_dependence(columns, classes, weights), keeper, SECOND_CHANCE, rng)
    size = max(count, LEAST_ROWS)
    return Measured(schema, size, chain, gaps, last, answer, pilot, shape, findings)


def models(
    method: Tailored, table: PrivateTable, domain: Domain, copies: int, rng: np.random.Generator
) -> Iterator[Copies]:
    if method.schema is None:
        raise RuntimeError("tailored must be told the schema before it is fitted.")
    yield Copies(measure(table, method.schema, method.analyses, rng), copies)


fit = partial(private.fit, models)
