"""Barrodale and Roberts's (1973) simplex method, to choose among equally good quantile fits.

A group with an even number of rows has no single median. Any choice is valid, but an analyst who
checks against R's rq expects its choice, which is where this method ends when it starts from zero.
"""

import numpy as np

from dipstick.analyses.arrays import Floats

TOLERANCE = 1e-10
PIVOTS = 50  # for each coefficient; ties in the rows could make the method cycle


def vertex(x: Floats, y: Floats, tau: float) -> Floats | None:
    """Coefficients that minimise Σ ρ_τ(y − xβ), or None if the method does not end."""
    width = x.shape[1]
    coefficients, edges = np.zeros(width), np.eye(width)
    held = np.full(width, -1)  # the row on the line that each edge would release
    sides = np.where(y < 0, -1, 1)  # and 0 for a row that is held
    for _ in range(PIVOTS * width):
        slopes = (np.abs(sides) * (tau - (sides < 0))) @ x @ edges
        if (held < 0).any():
            gains = np.where(held < 0, np.abs(slopes), -1)
        elif (gains := np.maximum(slopes - (1 - tau), -slopes - tau)).max() <= TOLERANCE:
            return coefficients
        j = int(gains.argmax())
        way = -1 if slopes[j] < 0 else 1
        rise = way * (x @ edges[:, j])
        met = np.flatnonzero(sides * rise > TOLERANCE)
        steps = (y - x @ coefficients)[met] / rise[met]
        order = np.argsort(steps, kind="stable")
        # Each row that the line passes slows the gain, and the line stops where none is left.
        stop = np.abs(rise[met[order]]).cumsum().searchsorted(gains[j] - TOLERANCE)
        if stop == len(met):
            break
        row = met[order[stop]]
        coefficients = coefficients + way * steps[order[stop]] * edges[:, j]
        sides[met[order[:stop]]] *= -1
        if held[j] >= 0:
            sides[held[j]] = -way
        held[j], sides[row] = row, 0
        edge = edges[:, j] / (x[row] @ edges[:, j])
        edges -= np.outer(edge, x[row] @ edges)
        edges[:, j] = edge
    return None
