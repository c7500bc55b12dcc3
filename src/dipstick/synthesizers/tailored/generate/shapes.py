"""Choosing each column's shapes from its noisy margin."""

from collections.abc import Iterator, Sequence

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.features.general import GAP, LINEAR, Shapes
from dipstick.synthesizers.tailored.numerics import single, tamed


def _indicator(margin: Margin, at: int | np.integer) -> Floats:
    """Of one bin. Where the column is missing, that of a level is at its mean."""
    shares, gap = margin.shares, at == len(margin.shares) - 1
    among = shares[at] if gap else shares[at] / shares[:-1].sum()
    centred = (np.arange(len(shares)) == at) - among
    centred[-1] *= gap
    return centred / max(np.sqrt(shares @ centred**2), c.LEAST_SPREAD)


def _standard(margin: Margin) -> tuple[float, float, Floats]:
    """A number's mean and standard deviation, and the middle of each bin."""
    present = margin.shares[:-1] / margin.shares[:-1].sum()
    middles = margin.bins.values(np.arange(len(present)), np.full(len(present), 0.5))
    mean = float(present @ middles)
    return mean, float(np.sqrt(present @ (middles - mean) ** 2)) or 1.0, middles


def _number_shapes(margin: Margin) -> Iterator[tuple[int, Floats]]:
    """Its value and square, its heaps, and cosines of its rank, which follow any curve."""
    mean, spread, middles = _standard(margin)
    value = np.append(tamed((middles - mean) / spread, c.SHAPE_KNEES[0]), 0)
    yield 1, value
    yield 2, np.append(value[:-1] ** 2 - 1, 0)
    present, bins = margin.shares[:-1], margin.bins
    for at in np.flatnonzero((present > c.LEAST_HEAP) & (bins.heaps | (np.diff(bins.edges) == 1))):
        yield 2, _indicator(margin, at)
    ranks = (np.cumsum(present) - present / 2) / present.sum()
    for waves in range(1, max(map(max, c.BLOCKS)) + 1):
        yield max(waves, 3), np.append(np.cos(waves * np.pi * ranks), 0)


def _orthonormal(shapes: list[tuple[int, Floats]], shares: Floats) -> Iterator[tuple[int, Floats]]:
    """Each shape less what the earlier ones explain, unless that is nearly all of it."""
    kept = np.ones((1, len(shares)))
    for degree, shape in shapes:
        rest = shape - (kept * shares) @ shape @ kept
        if (variance := shares @ rest**2) > 0.02 * shares @ (shape - shares @ shape) ** 2 + 1e-9:
            kept = np.vstack([kept, rest / np.sqrt(variance)])
            yield degree, tamed(rest / np.sqrt(variance), c.SHAPE_KNEES[1])


def shapes_of(margins: Sequence[Margin]) -> Shapes:
    numbers, tables, degrees = {}, [], []
    owners: list[int] = []
    for j, margin in enumerate(margins):
        *present, absent = margin.shares
        if margin.ordered and np.count_nonzero(present) > 2:
            numbers[j] = _standard(margin)[:2]
            found, bounded = [], list(_number_shapes(margin))
        else:
            common = [k for k in np.argsort(present)[-2::-1] if present[k] > c.LEAST_LEVEL]
            found = [(LINEAR, _indicator(margin, k)) for k in common]  # all but the commonest
            bounded = [(1, _indicator(margin, k)) for k in common if present[k] > c.LEAST_SHAPE]
        gap = _indicator(margin, len(present))
        found += [(GAP, gap)] * bool(c.LEAST_LEVEL < absent < 1)
        found += _orthonormal(bounded + [(2, gap)] * bool(absent > c.RARE_LEVEL), margin.shares)
        tables.append(single(np.reshape([shape for _, shape in found], (-1, len(gap)))))
        degrees += [LINEAR] * (j in numbers) + [degree for degree, _ in found]
        owners += [j] * (len(degrees) - len(owners))
    return Shapes(margins, numbers, tables, np.array(owners, int), np.array(degrees, int))
