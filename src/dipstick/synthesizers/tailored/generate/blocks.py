"""Choosing the general features, as a list of blocks of products.

The *core* is the means and pairwise products, on which a linear model of main effects depends
alone. The *detail* is a list of further blocks, as many as the budget can bear.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.privacy.people import People
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.general import LINEAR, Block, General, Shapes, products
from dipstick.synthesizers.tailored.numerics import covariance, single, whitener_in_order


def _rarity(drawn: np.ndarray) -> Floats:
    squares = (drawn**2).astype(float) + 1e-6
    return np.log((squares**2).mean(axis=1) / squares.mean(axis=1) ** 2)


def core(shapes: Shapes, drawn: np.ndarray) -> list[Block]:
    """The means, and the pairs from the commonest. `drawn` holds the shapes of synthetic rows."""
    owners, value, linear = shapes.owners, shapes.is_value, shapes.degrees == LINEAR
    pairs = np.argwhere(np.outer(linear, linear) & (owners[:, None] < owners) | np.diag(value))
    rarity = _rarity(drawn)[pairs].sum(axis=1) * ~value[pairs].all(axis=1)
    order = np.argsort(rarity, kind="stable")[: np.sum(rarity < c.RAREST_PAIR)]
    return [np.argwhere(shapes.degrees <= LINEAR), shapes.pairs(pairs[order])]


def _block(shapes: Shapes, degrees: Sequence[int]) -> Block:
    """Every product of shapes of these degrees, each from another column."""
    block = np.argwhere(shapes.degrees == degrees[0])
    for degree in degrees[1:]:
        free = (shapes.owners[block][..., None] != shapes.owners).all(axis=1)
        last = block[:, -1:]
        free &= (shapes.degrees[last] != degree) | (last < np.arange(len(shapes.owners)))
        at, added = np.nonzero(free & (shapes.degrees == degree))
        block = np.column_stack([block[at], added])
    return block


def _detail(shapes: Shapes, drawn: np.ndarray, most: int) -> list[Block]:
    """The products that a pool most likely gets wrong: simple ones, of columns that are related."""
    if most <= 0:
        return []
    members = (
        np.eye(len(shapes.margins))[shapes.owners] * np.isin(shapes.degrees, c.SMOOTH)[:, None]
    )
    related = (members.T @ (drawn @ drawn.T / drawn.shape[1]) ** 2 @ members) ** 0.25
    rarity, blocks, costs = _rarity(drawn), [], []
    for degrees in c.BLOCKS:
        blocks.append(block := _block(shapes, degrees))
        ties = [related[a, b] for a, b in combinations(shapes.owners[block].T, 2)]
        cost = sum(degrees) + c.FURTHER_COLUMN * (len(degrees) - 2) if ties else degrees[0] / 2
        tie = np.mean(ties, axis=0) if ties else 0.5
        costs.append(cost - c.ASSOCIATION * tie + c.RARITY * rarity[block].sum(axis=1))
        if sum(map(len, blocks)) > 3 * most:
            break
    limit = np.sort(np.concatenate([*costs, np.full(most + 1, np.inf)]))[most]
    return [block[cost < limit] for block, cost in zip(blocks, costs, strict=True)]


def general_for(
    shapes: Shapes, drawn: np.ndarray, people: People, weights: Floats, wanted: int, most: int
) -> General:
    """At most `most` features: the core, and then detail until there are `wanted`."""
    means, pairs = core(shapes, drawn)
    blocks = [means[:most], pairs[: max(most - len(means), 0)]]
    blocks += _detail(shapes, drawn, min(wanted, most) - sum(map(len, blocks)))
    raw, places = (
        products(drawn, blocks, c.PRODUCT_KNEE),
        np.repeat(range(len(blocks)), list(map(len, blocks))),
    )
    centre = single(people.row_weights(weights)) @ raw
    spread = covariance(people.centred(raw, centre), weights)
    ridge = np.where(places == 0, *c.WHITENING_RIDGES) * np.maximum(
        np.diag(spread), c.LEAST_VARIANCE
    )
    scales = np.where(places == 0, c.MEANS_WEIGHT, 1.0)
    # A pair that is huge in a few rows is scaled down, or it would get those rows cut short.
    rarity = _rarity(drawn)[blocks[1]].sum(axis=1)
    scales[places == 1] = np.exp(-c.CALMING * np.maximum(rarity - c.USUAL_RARITY, 0))
    return General(blocks, centre, single(whitener_in_order(spread, ridge) * scales))
