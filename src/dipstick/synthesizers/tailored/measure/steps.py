"""The engine of `tailored`: its measurements in order, each chosen from the answers before it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.models.arrays import Floats
from dipstick.privacy.budget import Answer
from dipstick.privacy.table import PrivateTable
from dipstick.schemas.schema import Schema
from dipstick.synthesizers import private
from dipstick.synthesizers.protocol import Domain
from dipstick.synthesizers.tailored import Tailored
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import within
from dipstick.synthesizers.tailored.features.changes import Changes, laid_out
from dipstick.synthesizers.tailored.features.questions import Question
from dipstick.synthesizers.tailored.features.scores import Rows, SyntheticRows
from dipstick.synthesizers.tailored.generate.calibration import Calibration, gaps, typical_doubt
from dipstick.synthesizers.tailored.generate.copies import Copies, Matched
from dipstick.synthesizers.tailored.generate.declared import Declared
from dipstick.synthesizers.tailored.generate.drawing.chain import Chain
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes, weighted_dependence
from dipstick.synthesizers.tailored.generate.drawing.rules import Keeper
from dipstick.synthesizers.tailored.generate.findings import Findings
from dipstick.synthesizers.tailored.generate.people import Lives, PeopleModel
from dipstick.synthesizers.tailored.generate.questions import probes_for, question_for
from dipstick.synthesizers.tailored.generate.replicates import (
    Doubt,
    errors,
    unsure_levels,
    weighted_table,
)
from dipstick.synthesizers.tailored.generate.shapes import shapes_of
from dipstick.synthesizers.tailored.measure.columns import (
    measure_dependence,
    measure_margins,
    measure_panel_margins,
    measure_unrest,
)
from dipstick.synthesizers.tailored.measure.crosstabs import measure_crosstabs


def _measured(
    table: PrivateTable,
    schema: Schema,
    analyses: Sequence[Analysis],
    copies: int,
    rng: np.random.Generator,
) -> Copies:
    """If the schema has a `person`, `rows` counts people, and so do all weights and vectors."""
    (count,), count_noise = table.count().noisy(c.COUNT_SHARE)
    if count < 10 * count_noise:  # every mean is divided by it
        (count,), count_noise = table.count().noisy(c.RECOUNT_SHARE)
    rows = max(count, count_noise, c.LEAST_ROWS)
    if not schema.person:
        margins, binned = measure_margins(table, schema.fields, rows)
    else:
        margins, binned = measure_panel_margins(table, schema, rows)
        order, unrest = measure_unrest(table, schema, margins, rows)
        table, binned = (one.map(lambda part: part[:, order]) for one in (table, binned))
        schema = schema.model_copy(update={"fields": tuple(schema.fields[j] for j in order)})
        margins = [margins[j] for j in order]
    keeper = Keeper(schema)
    contrasts = min(c.MOST_CONTRASTS, c.CONTRASTS_IN_ALL // len(margins))
    columns = [Classes.of(margin, contrasts, j in keeper.ruled) for j, margin in enumerate(margins)]
    chain = Chain(measure_dependence(binned, columns, rows), keeper, c.FIRST_CHANCE, rng)
    shapes = shapes_of(margins)
    network = None if schema.person else measure_crosstabs(table, chain, keeper, rows, rng)

    def mean(vectors: Callable[[Rows], np.ndarray], size: int, share: float) -> Answer:
        def parts(values: Floats) -> np.ndarray:
            found = vectors(part := Rows(values, schema))
            return part.people.in_first_rows(found)

        sums, noise = table.sums(parts, size).noisy(share)
        return Answer(sums / rows, noise / rows)

    def draw(size: int) -> tuple[SyntheticRows, np.ndarray, Floats]:
        values, classes = (lives or network or chain).draw(size, rng)
        drawn = SyntheticRows(values, schema)
        even = np.full(len(drawn), 1 / len(drawn))
        return drawn, classes, network.raked(classes, c.RAKES[1]) if network else even

    def calibrate(weights: Floats, share: float, most: int) -> tuple[Question, Calibration]:
        unsure = unsure_levels(pool, margins, rows * weights)
        fits, noise = declared.linearise(pool, weights, unsure), table.noise(share) / rows**0.5
        asked, features = question_for(fits, shapes, pool, weights, noise, most)
        answer = mean(asked, features.shape[1], share)
        return asked, Calibration(features, asked.sizes, weights, answer, rows)

    lives = None
    if schema.person:
        shapes = changes = Changes.of(shapes, schema)
        lives = Lives(schema, keeper, changes)
        lives.follow(chain, unrest, c.UNREST_ROUNDS[0], rng)
    size = int(np.clip(c.POOL_PER_ROW * rows, *c.POOL_ROWS))
    pool, classes, weights = draw(size if network else max(size // 2, c.POOL_ROWS[0]))
    declared = Declared(analyses, pool)
    if declared.designs:
        weights = calibrate(weights, c.PILOT_SHARE, most=0)[1].weights
    share, most = table.left - c.PROBE_SHARE, min(c.MOST_FEATURES, math.sqrt(c.MOST_WORK / rows))
    most = min(most, len(pool) / c.PEOPLE_A_FEATURE) if lives else most
    question, calibrated = calibrate(weights, share, int(most))

    # Weights can only thin out what a model gets wrong. Fitted to them, it stops drawing it.
    for _ in range(c.PANEL_REFITS if lives else 0 if network else 1):
        dependence = weighted_dependence(columns, classes, pool.people, calibrated.weights)
        columns = list(dependence.columns)
        chain = Chain(dependence, keeper, c.SECOND_CHANCE, rng)
        if lives:
            target = calibrated.weights @ changes.unrest(pool.values)
            lives.follow(chain, target, c.UNREST_ROUNDS[1], rng)
        pool, classes, weights = draw(size)
        calibrated.apply(question(pool), weights)
        if len(pool) * np.sum(calibrated.weights**2) < c.EVEN_ENOUGH:
            break
    weights = calibrated.weights

    probes, expected = probes_for(question, pool, calibrated, rng)
    found, noise = mean(probes, c.PROBES, table.left)
    probed = typical_doubt(*gaps(expected, weights, found, rows), noise)

    chances, fresh = (network or chain).chances(classes), (lives or network or chain).draw
    doubt = Doubt(probed * (c.PANEL_DOUBT if lives else 1), chances, table.noise(1))
    wrong = errors(pool, shapes, calibrated, doubt, rng)
    counted = max(count, c.LEAST_ROWS), count_noise
    unsure = unsure_levels(pool, margins, rows * weights, wrong)
    weighted = weighted_table(pool, calibrated, wrong, unsure, counted, rng)
    fits = declared.linearise(pool, weights, unsure)
    matched = Matched(fits, shapes, pool, rows / copies / max(probed, 1))
    findings = Findings.of(weighted, pool, margins, matched.columns, declared, keeper.starved)
    return Copies(weighted, pool, wrong, matched, fresh, findings, copies)


def models(
    method: Tailored, table: PrivateTable, domain: Domain, copies: int, rng: np.random.Generator
) -> Iterator[Copies | PeopleModel]:
    if (schema := method.schema) is None or table.person != schema.unit:
        raise RuntimeError("tailored must be told the schema, whose unit the table must protect.")
    inner = schema.by_person()
    tidy = partial(laid_out, inner=inner) if schema.person else within
    made = _measured(table.map(partial(tidy, schema=schema)), inner, method.analyses, copies, rng)
    yield PeopleModel(made, schema) if schema.person else made


fit = partial(private.fit, models)
