"""Replicate weights, over which any estimate varies as it would over samples, noise and doubt.

Each replicate is the weights times 1 + f·(sampling + noise + doubt). The factor f keeps them
positive, and the scale undoes it, as in Fay's method. So the doubt can be far larger than any
table's own weights could show.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from dipstick.models.arrays import Floats
from dipstick.synthesizers.protocol import Weighted
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.features.general import Shapes
from dipstick.synthesizers.tailored.features.scores import Rows
from dipstick.synthesizers.tailored.generate.calibration import Calibration
from dipstick.synthesizers.tailored.numerics import single


@dataclass(frozen=True)
class Doubt:
    """How wrong the pool may be where no feature looks."""

    probed: float
    """The probes' doubt, which holds the real rows' own sampling variance too."""
    chances: Floats
    """Columns × rows: each value's chance given the earlier columns, over its chance alone."""
    least_noise: float
    """On a count that had the whole budget."""


@dataclass(frozen=True)
class Guess:
    """Rows that are too few to show through the noise, so that they all err together."""

    members: np.ndarray
    whole: float
    slope: float
    degree: int = 1
    """Of the shapes along which they err by `slope`."""
    unseen: float = 0
    """An error of them all that calibration cannot mend, since the cut hides how far they lie."""


def _ends(key: Floats, pool: Calibration, doubt: Doubt) -> list[np.ndarray]:
    """The rows with the least keys: some dozens, and the last few. A missing key is in neither."""
    order = np.argsort(key)
    shares = np.minimum(np.multiply(c.END_ROWS, doubt.least_noise / pool.rows), c.MOST_END)
    limits = key[order[np.searchsorted(np.cumsum(pool.weights[order]), shares)]]
    return [np.flatnonzero(key < np.nan_to_num(limit, nan=np.inf)) for limit in limits]


def _scarcity(margin: Margin, rows: float) -> float:
    """Above 1 where heaps and gaps leave so few other values that their tail hardly shows."""
    others = margin.shares[:-1][~margin.bins.heaps].sum()
    return 1 + (1 - others) * c.LEAST_VALUES / max(others * rows / margin.noise, c.LEAST_VALUES / 5)


def _guesses(rows: Rows, shapes: Shapes, pool: Calibration, doubt: Doubt) -> Iterator[Guess]:
    """The ends of each number and of each dependence, and the rare levels. A person is in one if
    any of their rows is."""
    values, people = rows.values, rows.people
    for (j, (mean, _)), sign in product(shapes.numbers.items(), (1, -1)):
        many, few = _ends(people.least(sign * values[:, j]), pool, doubt)
        squares = pool.weights * people.total(np.nan_to_num(values[:, j] - mean) ** 2)
        yield Guess(many, c.END_DOUBT, c.END_SLOPE)
        heavy = min(squares[few].sum() / (squares.sum() or 1), c.HEAVIEST_END)
        unseen = c.UNSEEN_DOUBT * heavy * _scarcity(shapes.margins[j], pool.rows)
        yield Guess(few, c.END_DOUBT, c.END_SLOPE, unseen=unseen)
    for chances in people.least(doubt.chances.T).T * np.minimum(pool.weights * len(rows), 1):
        for members in _ends(np.where(chances < c.UNLIKELY, chances, np.nan), pool, doubt):
            yield Guess(members, c.UNLIKELY_DOUBT, c.END_SLOPE)
    for j, margin in enumerate(shapes.margins):
        bins = margin.bins.find(values[:, j])
        rare = np.flatnonzero((margin.shares > 0) & (margin.shares < c.RARE_LEVEL))
        for at in rare[rare == len(margin.shares) - 1] if j in shapes.numbers else rare:
            whole = min(margin.noise / (margin.shares[at] * pool.rows), c.MOST_LEVEL_DOUBT)
            yield Guess(np.unique(people.owners[bins == at]), whole, c.LEVEL_SLOPE, degree=2)


def _signs(rng: np.random.Generator, rows: int) -> np.ndarray:
    return single(2 * rng.integers(2, size=(rows, c.REPLICATES), dtype=np.int8) - 1)


def errors(
    rows: Rows, shapes: Shapes, pool: Calibration, doubt: Doubt, rng: np.random.Generator
) -> np.ndarray:
    """Rows × replicates: relative errors that the noise and the doubt may have left in a weight."""
    # A synthetic row is itself a draw, so all of its weight is in doubt. The probes saw that too.
    sizes = pool.rows * pool.weights
    variances = 1 + max(doubt.probed - 1 - pool.weights @ sizes, 0) / sizes
    wrong = _signs(rng, len(sizes)) * single(np.sqrt(variances))[:, None]
    beyond = np.maximum(pool.doubts - doubt.probed, 0)
    wrong += pool.along_features(beyond, _signs(rng, len(beyond)))
    # Where weights had to move far, the form in which they moved is a guess too.
    logs = np.log(pool.weights)
    squares = single((logs - pool.weights @ logs).clip(-2, 2) ** 2)
    wrong += c.TILT_DOUBT * squares[:, None] * _signs(rng, 1)
    drawn, unseen = rows.people.mean(shapes(rows.values).T).T, np.zeros_like(wrong)
    sides = {d: drawn[(shapes.degrees >= 1) & (shapes.degrees <= d)].T.copy() for d in (1, 2)}
    for guess in _guesses(rows, shapes, pool, doubt):
        side = sides[guess.degree][guess.members]
        along = side @ _signs(rng, side.shape[1]) / np.sqrt(max(side.shape[1] / c.MOST_SIDES, 1))
        wrong[guess.members] += guess.whole * _signs(rng, 1) + guess.slope * along
        unseen[guess.members] += guess.unseen * _signs(rng, 1)
    left = pool.response(wrong, _signs(rng, len(beyond))) + unseen
    return left - single(pool.weights) @ left


def unsure_levels(
    rows: Rows, margins: Sequence[Margin], weights: Floats, wrong: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    """For each column of levels, the codes of the small ones that the noise cannot tell from none.

    `weights` count rows. Their errors, if given, may be less than a histogram's noise.
    """
    unsure, people, shares = {}, rows.people, rows.people.shared(weights)
    for j, margin in enumerate(margins):
        if not margin.ordered:
            bins, size = margin.bins.find(rows.values[:, j]), len(margin.shares)
            members = sparse.csr_array((shares, (bins, people.owners)), (size, len(people)))
            error = np.inf if wrong is None else np.sqrt(np.mean((members @ wrong) ** 2, axis=1))
            least = np.minimum(
                c.SURELY_THERE * np.minimum(error, margin.noise), c.SMALL_LEVEL * weights.sum()
            )
            unsure[j] = np.flatnonzero((members.sum(axis=1) <= least)[:-1])
    return unsure


def weighted_table(
    rows: Rows,
    pool: Calibration,
    wrong: np.ndarray,
    unsure: Mapping[int, np.ndarray],
    count: tuple[float, float],
    rng: np.random.Generator,
) -> Weighted:
    """`wrong` comes from `errors`, and `count` is the noisy number of rows with its noise."""
    size, noise = count
    sampling = _signs(rng, len(wrong)) / np.sqrt(pool.rows * pool.weights)[:, None]
    changes = wrong + sampling - pool.weights @ sampling + noise / size * _signs(rng, 1)
    factor, weights = c.WIDEST_CHANGE / np.abs(changes).max(), size * pool.weights
    fields = rows.schema.fields
    maybe_empty = {fields[j].name: [fields[j].levels[k] for k in at] for j, at in unsure.items()}
    return Weighted(
        rows.values,
        weights,
        weights[:, None] * (1 + factor * changes),
        float(1 / (c.REPLICATES * factor**2)),
        {name: tuple(levels) for name, levels in maybe_empty.items() if levels},
    )
