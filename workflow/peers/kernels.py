"""The compiled loops of a graphical model's fit.

All the model's tables lie in one flat array, the measured ones first. A *link* ties a table to a
smaller one. Its row holds the smaller table's start and size, the number of the larger table's
cells that add up to each of its cells, where those cells are listed in `members`, and whether the
larger table is a clique that hangs from the smaller one. Parents come before their children.
"""

import numpy as np
from numba import njit, uint64

# Overflow must give inf or NaN, which the line search then rejects.
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
FLOOR = 1e-150  # keeps every cell positive, and clear of slow subnormal numbers
HALVINGS = 25
SETTLED = 1e-13  # a step that moves the loss, a χ², by less than this changes no count


@compiled
def _exp(out: np.ndarray, x: np.ndarray, scale: float, largest: float) -> None:
    """exp(scale x) by a series and squaring, which unlike the C library's exp is vectorised."""
    squarings = 0
    while abs(scale) * largest > 0.125 and squarings < 64:
        scale, squarings = scale / 2, squarings + 1
    for i in range(len(x)):
        z, series = scale * x[i], 1.0
        for k in range(9, 0, -1):
            series = 1 + z * (1 / k) * series
        out[i] = series
    for _ in range(squarings):
        for i in range(len(x)):
            out[i] *= out[i]


@compiled
def _propagate(
    new: np.ndarray, old: np.ndarray, sums: np.ndarray, links: np.ndarray, members: np.ndarray
) -> None:
    """Given factors in `new`, leave there the marginals of `old` times those factors."""
    one = uint64(1)  # Unsigned indices spare numba its check for negative ones.
    for link in range(len(links) - 1, -1, -1):
        start, size, count, at = links[link, 0], links[link, 1], links[link, 2], links[link, 3]
        for small in range(start, start + size):
            if links[link, 4]:
                total = 0.0
                for k in range(at, at + count):
                    cell = members[k]
                    new[cell] *= old[cell]
                    total += new[cell]
                sums[at] = total
                new[small] *= total / old[small]
            else:
                factor = new[small]
                for k in range(at, at + count):
                    new[members[k]] *= factor
            at += count
    new[len(new) - one] = old[len(old) - one]  # The last table is the total.
    for link in range(len(links)):
        start, size, count, at = links[link, 0], links[link, 1], links[link, 2], links[link, 3]
        for small in range(start, start + size):
            if links[link, 4]:
                factor = new[small] / sums[at]
                for k in range(at, at + count):
                    cell = members[k]
                    new[cell] = new[cell] * factor + FLOOR
            else:
                total = 0.0
                for k in range(at, at + count):
                    total += new[members[k]]
                new[small] = total
            at += count


@compiled
def descend(
    marginals: np.ndarray,
    links: np.ndarray,
    members: np.ndarray,
    start: np.ndarray,
    stages: int,
    weights: np.ndarray,
    targets: np.ndarray,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror descent on ½ Σ weight (marginal − target)², with dpmm's steps and line search.

    The uniform `marginals` are first tilted by the log potentials `start`, in stages so that
    nothing overflows. Returns the fitted marginals, and what was added to the log potentials.
    """
    measured = len(weights)
    old, new, sums = marginals, np.empty(len(marginals)), np.empty(len(members))
    gradient, added, largest = np.empty(measured), np.zeros(measured), 0.0
    for i in range(measured):
        largest = max(largest, abs(start[i]))
    for _ in range(stages):
        _exp(new, start, 1 / stages, largest)
        new[measured:] = 1.0
        _propagate(new, old, sums, links, members)
        old, new = new, old
    step = 1 / old[-1] ** 2
    for _ in range(iterations):
        squares = 0.0
        for i in range(measured):
            gradient[i] = weights[i] * (old[i] - targets[i])
            squares += gradient[i] ** 4
        largest = squares**0.25
        step *= 2
        for halvings in range(HALVINGS):
            _exp(new, gradient, -step, largest)
            new[measured:] = 1.0
            _propagate(new, old, sums, links, members)
            slope = bend = 0.0
            for i in range(measured):
                change = old[i] - new[i]
                slope += gradient[i] * change
                bend += weights[i] * change * change
            if halvings and abs(slope) < SETTLED:
                return old, added
            if slope - bend / 2 >= step * slope / 2:
                break
            step /= 2
        else:
            break
        for i in range(measured):
            added[i] -= step * gradient[i]
        old, new = new, old
    return old, added


@compiled
def eliminate(neighbours: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
    """dpmm's greedy order of elimination, and the cells in the maximal cliques that it gives.

    Bit j of `neighbours[i]` says that columns i and j share a clique. The array is used up.
    """
    columns = len(sizes)
    order, cliques = np.empty(columns, np.int64), np.empty(columns, np.int64)
    left, cells = (1 << columns) - 1, 0.0
    for turn in range(columns):
        best, least = 0, np.inf
        for i in range(columns):
            if left >> i & 1:
                cost = 1.0
                for j in range(columns):
                    if (neighbours[i] & left) >> j & 1:
                        cost *= sizes[j]
                if cost < least:
                    best, least = i, cost
        clique = neighbours[best] & left
        for i in range(columns):
            if clique >> i & 1:
                neighbours[i] |= clique
        for earlier in range(turn):
            if cliques[earlier] & clique == clique:
                least = 0.0
        order[turn], cliques[turn] = best, clique
        left, cells = left ^ 1 << best, cells + least
    return order, cells
