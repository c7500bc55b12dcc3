"""Drawing whole people, and giving them back as rows with new identifiers.

The chain describes one row of a person. A person's rows all come from it, but by random numbers
that are alike, so the columns keep their shares and their dependence. Each number is a normal one:
a part that the person keeps, a part that lingers from one row to the next, and a trend.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from dipstick.formats import MAX_ROWS
from dipstick.models.arrays import Floats
from dipstick.privacy.people import People
from dipstick.schemas.schema import Schema
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.features.changes import Changes
from dipstick.synthesizers.tailored.generate.copies import Copies
from dipstick.synthesizers.tailored.generate.drawing.chain import Chain
from dipstick.synthesizers.tailored.generate.drawing.dependence import Classes
from dipstick.synthesizers.tailored.generate.drawing.rules import Keeper


def _affordable(sizes: Margin) -> int:
    """The number of people that a pool has rows for."""
    values = sizes.bins.values(np.arange(len(sizes.shares) - 1), np.array(0.5))
    return int(c.PANEL_ROWS / (sizes.shares[:-1] @ values))


def _values(column: Classes, odds: np.ndarray, weights: Floats, luck: Floats) -> Floats:
    """The values at two uniform numbers a row, of which the second says whether it is missing."""
    odds = odds.astype(float) + 1e-30
    for _ in range(3):
        reached = odds @ (weights / odds.sum(axis=0))
        odds *= (column.shares / reached).clip(0.25, 4)[:, None]
    gap, lacking = column.of_bin[-1], np.zeros(len(weights), bool)
    if column.margin.shares[-1] and len(column) > 1:
        lacking = (1 - luck[:, 1]) * odds.sum(axis=0) < odds[gap]
        odds[gap] = 0
    ladder, at = odds.cumsum(axis=0), np.arange(len(weights))
    mark = luck[:, 0].clip(1e-9, 1 - 1e-9) * ladder[-1]
    chosen = (ladder < mark).sum(axis=0)
    quantiles = 1 - (ladder[chosen, at] - mark) / odds[chosen, at]
    return column.values(np.where(lacking, gap, chosen), quantiles)


def _rising(values: Floats, people: People) -> Floats:
    """Move a value that its person has had to the next one that is in common use."""
    present = np.flatnonzero(~np.isnan(values))
    if len(present):
        grid, counts = np.unique(values[present], return_counts=True)
        people = people.among(present)
        needed = np.sort(counts)[-min(people.sizes.max(), len(grid))]
        grid = grid[counts >= min(c.RARE_ORDER * counts.mean(), needed)]
        apart = people.owners * (len(grid) + len(values)) - people.places
        own = np.searchsorted(grid, values[present]).clip(max=len(grid) - 1)
        last = len(grid) - people.each(people.sizes) + people.places
        at = np.minimum(np.maximum.accumulate(own + apart) - apart, last).clip(0)
        values[present] = np.where(at == own, values[present], grid[at])
    return values


class Lives:
    """Draws people from a chain, once it has been told to `follow` one."""

    def __init__(self, schema: Schema, keeper: Keeper, changes: Changes) -> None:
        assert schema.unit
        self._unit, self._fixed = schema.unit, schema.fixed
        self._keeper, self._changes, self._most = keeper, changes, _affordable(changes.margins[0])
        # For each of the two numbers of each column: the variance around the person's own part,
        # half of the variance of a step, and the slope on the order.
        self._moves = np.outer([0.3, 0.3, 0], np.ones(2 * len(schema.fields)))

    def follow(self, chain: Chain, target: Floats, rounds: int, rng: np.random.Generator) -> None:
        """Try the chain, and adjust the random numbers until the mean unrest is near `target`."""
        self._chain, changes, order = chain, self._changes, 2 * (self._unit.order or 0)
        size = min(c.FITTING_ROWS, self._most // 4)
        least, target = c.LEAST_UNREST / changes.radius, target.reshape(3, -1)
        self._trending = target[2] ** 2 / (target[0].clip(least) * max(target[0, order], least))
        for _ in range(rounds):
            found = changes.unrest(self.draw(size, rng)[0]).mean(axis=0).reshape(3, -1)
            ratios = (target[:2].clip(0) + least) / (found[:2] + least)
            self._moves[:2] = (self._moves[:2] * ratios**1.3).clip(1e-5, 1)
            if order:
                slopes = (target[2] - found[2]) / (found[0, order] + 10 * least)
                self._moves[2] = (self._moves[2] + slopes).clip(-1, 1)
                self._moves[2, order] = 0

    def _luck(self, people: People, rng: np.random.Generator) -> Floats:
        """Rows × columns × 2 uniform numbers."""
        around, step, slope = self._moves
        lingering = (1 - step / around).clip(0)
        own = rng.standard_normal((len(people.places), len(around)))
        for place in range(1, people.sizes.max()):
            now = people.starts[people.sizes > place] + place
            own[now] = lingering * own[now - 1] + np.sqrt(1 - lingering**2) * own[now]
        at = 2 * (self._unit.order or 0)  # without an order, the slopes are zero
        even = (people.places + special.ndtr(own[:, at])) / people.each(people.sizes)
        own[:, at] = special.ndtri(even.clip(1e-9, 1 - 1e-9))
        around = np.tile(around, (len(own), 1))
        # Someone with more rows spans more of the order.
        reach = people.each(people.sizes / people.sizes.mean()) ** 2
        around[:, at] = 1 - (1 - 0.999 * around[:, at]) ** reach
        own *= np.sqrt(around)
        own += np.outer(own[:, at], slope)
        variance = around + slope**2 * around[:, [at]]
        kept = people.each(rng.standard_normal((len(people), len(slope))))
        luck = special.ndtr(
            np.sqrt((1 - variance).clip(0)) * kept + own / np.sqrt(variance.clip(1))
        )
        return luck.reshape(len(own), -1, 2)

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        """The values and the classes of the rows of at most this many people."""
        columns, size = self._chain.dependence.columns, min(size, self._most)
        even = (rng.permutation(size) + rng.random(size)) / size
        odds, luck = np.tile(columns[0].shares, (size, 1)).T, np.column_stack([even, even])
        people = People(_values(columns[0], odds, np.full(size, 1 / size), luck).astype(int))
        luck, weights = self._luck(people, rng), people.shared(np.full(size, 1 / size))

        def pick(j: int, odds: np.ndarray) -> Floats:
            if not j:
                return people.each(people.sizes)
            values = _values(columns[j], odds, weights, luck[:, j])
            if j < self._fixed:
                return people.each(values[people.starts])
            if j == self._unit.order:
                return _rising(values, people)
            # The earlier columns' changes would move even a column that hardly ever moves.
            moving = max(self._moves[0, 2 * j] / c.STEADY, self._trending[2 * j])
            stays = people.each(rng.random(size) > moving) & ~np.isnan(values)
            return np.where(stays, people.first(values), values)

        values = self._possible(self._chain.walk(len(weights), rng, pick=pick)[0], people)
        self._keeper.starved |= len(values) < c.LEAST_SURVIVORS * len(weights)
        return values, self._chain.dependence.classes(values)

    def _possible(self, values: Floats, people: People) -> Floats:
        """The rows that meet the rules, and come later than their person's earlier ones."""
        values[:, : self._fixed] = people.each(values[people.starts, : self._fixed])
        kept = np.ones(len(values), bool)
        for rule in self._keeper.rules:
            kept &= rule.holds(values)
        if not kept.any():
            raise ValueError("No person was found who meets the schema's rules. Simplify them.")
        values, owners = values[kept], people.owners[kept]
        if order := self._unit.order:
            values = values[np.lexsort((values[:, order], owners))]
            new = np.append(True, (np.diff(values[:, order]) != 0) | (np.diff(owners) != 0))
            values, owners = values[new], owners[new]
        people = People.named(owners)
        values[:, 0] = people.each(people.sizes)
        return np.asfortranarray(values)


class PeopleModel:
    """The model of a fit whose `copies` count and weigh people, in the terms of rows."""

    def __init__(self, copies: Copies, schema: Schema) -> None:
        self._copies, self.findings, table = copies, copies.findings, copies.weighted
        self._places = [copies.pool.schema.names.index(name) for name in schema.names]
        each = People.counted(table.values[:, 0]).each
        weights, replicates = each(table.weights), each(table.replicates)
        values = self._named(table.values)
        self.weighted = replace(table, values=values, weights=weights, replicates=replicates)
        self.rows = min(round(weights.sum()), MAX_ROWS)
        self._mean_rows = weights.sum() / table.weights.sum()

    def _named(self, values: Floats) -> Floats:
        names = People.counted(values[:, 0]).owners + 1
        return np.column_stack([names, values[:, 1:]])[:, self._places]

    def sample(self, rows: int, rng: np.random.Generator) -> Floats:
        values = self._copies.sample(max(round(rows / self._mean_rows), 1), rng)
        return self._named(np.resize(values, (rows, values.shape[1])))
