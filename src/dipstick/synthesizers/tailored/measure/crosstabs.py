"""Choosing and counting, in rounds, the cross-tabulations that synthetic rows get most wrong."""

import math
from functools import cache

import numpy as np

from dipstick.privacy.budget import Answer
from dipstick.privacy.table import Contest, PrivateTable, Total
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.crosstabs import Crosstab, Grouped, cells_in
from dipstick.synthesizers.tailored.generate.drawing.chain import Chain
from dipstick.synthesizers.tailored.generate.drawing.crosstabs import Menu, Target
from dipstick.synthesizers.tailored.generate.drawing.network import Network
from dipstick.synthesizers.tailored.generate.drawing.rules import Keeper


def _dearness(table: PrivateTable, rows: float) -> float:
    """How much the main sum needs the budget that is left: 1 if it could use all of it."""
    return min(c.MOST_FEATURES * table.noise(table.left) ** 2 / rows, 1)


def measure_crosstabs(
    table: PrivateTable, chain: Chain, keeper: Keeper, rows: float, rng: np.random.Generator
) -> Network | None:
    """None if nothing stands out, which costs the first choice alone.

    Each round ends once the bar wins, and the rounds end once their winners show little error.
    """
    precision, width = rows / table.noise(1, counts=True), len(chain.dependence.columns)
    most = int(min((precision / c.ROWS_A_CROSSTAB) ** 0.75, c.CROSSTABS_A_COLUMN * width))
    if most < 2:
        return None
    dependence = chain.dependence.refined()
    columns = dependence.columns
    whole = np.interp(math.sqrt(_dearness(table, rows)), (0, 1), c.CROSSTABS_SHARES)
    share, choice = whole / most * np.array([1 - c.CHOOSING, c.CHOOSING])
    noise = table.noise(share, counts=True)
    menu = Menu(dependence, rows, noise)
    if len(menu.singles) < 2:
        return None
    size = int(np.clip(1.5 * precision, *c.NETWORK_ROWS))
    network = Network(dependence, keeper, chain.draw(size, rng)[0])
    if keeper.binds(columns, network.classes, rng):
        return None
    for (own,) in menu.singles:
        column = columns[own.column]
        known = Answer(np.bincount(own.of_class, column.shares * rows), column.margin.noise)
        network.add(Target((own,), known, 0 * known.values, rows))  # with no guess, so it binds

    def grouped(part: np.ndarray) -> Grouped:
        found = [one.of_bin[one.margin.bins.find(part[:, j])] for j, one in enumerate(columns)]
        return Grouped(np.array(found).T, menu.groupings)

    @cache
    def counted(crosstab: Crosstab) -> Total:
        return real.counts(lambda part: part.cells(crosstab), cells_in(crosstab))

    real, bar, each = table.map(grouped), c.BARS[0], max(math.ceil(most / c.ROUNDS), 2)
    for done in range(0, most, each):
        pool = Grouped(network.classes, menu.groupings)
        edges = menu.edges(pool, network.targets)
        offers = [*menu.crosstabs(network.targets), *edges]
        guesses = [pool.counts(one) * rows / size for one in offers]
        # Neither the noise nor the pool's own sampling error can be mended by measuring.
        slacks = (c.SLACK * np.sqrt(noise**2 + guess * rows / size) for guess in guesses)
        contest = Contest(list(map(counted, offers)), guesses, slacks)
        handicaps = c.CELL_COST * noise * np.array(list(map(len, guesses)))
        handicaps -= c.EDGE_BONUS * rows * np.array([edges.get(one, 0) for one in offers])
        subjects, won, new = menu.subjects(offers, network.targets, width), [], []
        for _ in range(min(each, most - done)):
            # The bar is one against many, so it gets part of what noise gives the luckiest.
            luck = contest.noise(choice) * math.log(len(offers)) / 2
            if (at := contest.winner(handicaps, bar * math.sqrt(rows) + luck, choice)) is None:
                break
            answer = counted(offers[at]).noisy(share)
            new.append(Target(offers[at], answer, guesses[at], rows, offers[at] in edges))
            network.add(new[-1])
            won.append(at)
            # The guesses are not updated within a round, so its winners must hardly overlap.
            spent, bar = subjects[won].sum(axis=0) >= c.USES_A_ROUND, c.BARS[1]
            handicaps[subjects @ subjects[at] >= min(2, subjects[at].sum())] = np.inf
            handicaps[subjects @ spent > 0] = np.inf
        if not new:
            break
        network.learn({j for target in new for j in target.columns}, rng)
        doubt = np.mean([target.doubt for target in new])
        if doubt < c.WORTHWHILE * _dearness(table, rows) and not edges:
            break
    if len(network.targets) == len(menu.singles):
        return None
    network.learn([own.column for (own,) in menu.singles], rng)
    return network
