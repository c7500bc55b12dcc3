"""A model of the whole table, which draws the columns one after another.

Each column's class has the distribution of greatest entropy, given the earlier columns, that has
the right shares and the right correlations with them. That is a multinomial logit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.generate.drawing.dependence import Dependence
from dipstick.synthesizers.tailored.generate.drawing.rules import Keeper
from dipstick.synthesizers.tailored.numerics import minimise, single

BARRED = np.float32(-25)
"""Added to the logit of a class that a rule forbids, while fitting."""


@dataclass(frozen=True)
class Link:
    """The logits of a column's classes: intercepts + scores · slopes · the earlier scores."""

    intercepts: np.ndarray
    slopes: np.ndarray

    def odds(self, scores: Floats, earlier: np.ndarray) -> np.ndarray:
        """Classes × rows."""
        logits = single(scores) @ (self.slopes @ earlier) + self.intercepts[:, None]
        logits -= logits.max(axis=0)
        return np.exp(np.maximum(logits, -30, out=logits), out=logits)


def _fit_link(
    dependence: Dependence, column: int, earlier: np.ndarray, allowed: np.ndarray | None
) -> Link:
    shares, scores = dependence.columns[column].shares, dependence.scores[column]
    own, (before, rows) = dependence.places[column], earlier.shape
    if not before or not scores.size:
        return Link(single(np.log(shares)), single(np.zeros((scores.shape[1], before))))
    weights = np.full(rows, 1 / rows, np.float32)
    if dependence.source and allowed is None:
        # On other rows, a steep relation's moments may be met only by turning its tails round.
        earlier, weights = dependence.source[0][:before], single(dependence.source[1])
    centre = earlier @ weights
    centred = earlier - centre[:, None]
    basis, doubt, target = dependence.regression(own, np.arange(before), centred * weights**0.5)
    ridge = c.RIDGE * doubt + 1e-4
    predictors, steps = single(basis.T) @ centred, 1 / np.sqrt(1 + ridge)
    offset = 0 if allowed is None else BARRED * ~allowed
    classes, roots, small = len(shares), np.sqrt(shares + 1 / rows), single(scores)

    def unpack(x: Floats) -> tuple[Floats, Floats]:
        return np.log(shares) + x[:classes] / roots, x[classes:].reshape(target.shape) * steps

    def objective(x: Floats) -> tuple[float, Floats]:
        intercepts, slopes = unpack(x)
        logits = small @ (single(slopes) @ predictors) + single(intercepts)[:, None] + offset
        top = logits.max(axis=0)
        chances = np.exp(np.maximum(logits - top, -30))
        totals = chances.sum(axis=0)
        chances *= weights / totals
        gap = (small.T @ chances) @ predictors.T - target + ridge * slopes
        value = ((top + np.log(totals)) * weights).sum(dtype=float) - shares @ intercepts
        value += np.sum(slopes * (ridge * slopes / 2 - target)) + 5e-5 * x[:classes] @ x[:classes]
        surplus = (chances.sum(axis=1) - shares) / roots + 1e-4 * x[:classes]
        return value, np.concatenate([surplus, (gap * steps).ravel()])

    found, _ = minimise(objective, classes + target.size, c.LINK_TOLERANCE, c.LINK_STEPS)
    intercepts, slopes = unpack(found)
    slopes = slopes @ basis.T
    return Link(single(intercepts - scores @ slopes @ centre), single(slopes))


def stratified(groups: np.ndarray, rng: np.random.Generator) -> Floats:
    """Uniform numbers that are evenly spread within each group, so that no tail is missed."""
    shuffled = rng.permutation(len(groups))
    sizes = np.bincount(groups)
    small = groups.astype(np.min_scalar_type(len(sizes)))  # which NumPy sorts in linear time
    order = shuffled[np.argsort(small[shuffled], kind="stable")]
    ranks = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    spread = np.empty(len(groups))
    spread[order] = (ranks + rng.random(len(groups))) / np.repeat(sizes, sizes)
    return spread


def _choose(odds: np.ndarray, shares: Floats, rng: np.random.Generator) -> np.ndarray:
    """A class for each row, after scaling the odds until the classes have their shares."""
    factors = np.ones(len(shares), np.float32)
    for _ in range(3):
        reached = factors * (odds @ (1 / (factors @ odds))) / odds.shape[1]
        factors *= single(shares / np.maximum(reached, 1e-12)).clip(0.25, 4)
    left = (1 - rng.random(odds.shape[1], np.float32)) * (factors @ odds) * np.float32(1 - 1e-5)
    chosen = np.zeros(odds.shape[1], np.int16)
    for factor, row in zip(factors[:-1], odds[:-1], strict=True):
        left -= factor * row
        chosen += left > 0
    return chosen


class Chain:
    """`chance` is the share of levels that are drawn regardless of the earlier columns. Weights
    can thin out a combination that is too common, but cannot restore one that the noise removed.
    """

    def __init__(
        self, dependence: Dependence, keeper: Keeper, chance: float, rng: np.random.Generator
    ) -> None:
        self.dependence, self._keeper, self._chance = dependence, keeper, chance
        self._links: list[Link] = []

        def fit(column: int, earlier: np.ndarray, allowed: np.ndarray | None) -> None:
            self._links.append(_fit_link(dependence, column, earlier, allowed))

        self.walk(c.FITTING_ROWS, rng, fit)

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        """The values and the classes of this many rows, all of which meet the rules."""
        values, classes = self.walk(rows, rng)
        if not self._keeper.rules:
            return values, classes
        columns = self.dependence.columns
        values = self._keeper.survivors(values, columns, lambda: self.walk(rows, rng)[0], rng)
        return values, self.dependence.classes(values)

    def chances(self, classes: np.ndarray) -> Floats:
        """Columns × rows: each class's chance given the earlier ones, over its chance alone."""
        dependence, found = self.dependence, np.empty(classes.T.shape)
        scores = dependence.scored(classes)
        for j, (link, own) in enumerate(zip(self._links, dependence.places, strict=True)):
            odds, drawn = link.odds(dependence.scores[j], scores[: own.start]), classes[:, j]
            found[j] = odds[drawn, np.arange(len(drawn))] / odds.sum(axis=0)
            found[j] /= dependence.columns[j].shares[drawn]
        return found

    def walk(
        self,
        rows: int,
        rng: np.random.Generator,
        fit: Callable[[int, np.ndarray, np.ndarray | None], None] | None = None,
        pick: Callable[[int, np.ndarray], Floats] | None = None,
    ) -> tuple[Floats, np.ndarray]:
        """`pick` gives a column's values from their classes' odds, if rows are not independent."""
        dependence, keeper = self.dependence, self._keeper
        values = np.full((rows, len(dependence.columns)), np.nan, order="F")
        classes = np.zeros(values.shape, np.int16, order="F")
        scores = np.empty((len(dependence.doubt), rows), np.float32)
        for j, (column, own) in enumerate(zip(dependence.columns, dependence.places, strict=True)):
            ruled = bool(keeper.ending_at(j))
            quantiles = rng.random(rows) if ruled else np.zeros(0)
            allowed = keeper.allowed(values, j, column, quantiles) if ruled else None
            if fit:
                fit(j, scores[: own.start], allowed)
            odds = self._links[j].odds(dependence.scores[j], scores[: own.start])
            if not column.margin.ordered:
                odds += self._chance * odds.sum(axis=0) * single(column.shares)[:, None]
            odds = odds if allowed is None else odds * allowed
            if pick:
                values[:, j] = pick(j, odds)
            else:
                chosen = _choose(odds, column.shares, rng)
                values[:, j] = column.values(
                    chosen, quantiles if ruled else stratified(chosen, rng)
                )
            if ruled:
                keeper.rescue(values, j, column, rng)
            if ruled or pick:
                chosen = column.find(values[:, j])
            classes[:, j] = chosen
            scores[own] = single(dependence.scores[j]).T[:, chosen]
        return values, classes
