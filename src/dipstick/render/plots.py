"""The marks that every figure is made of."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from dipstick.render.numbers import budget, power
from dipstick.render.style import INK, Look


def curve(
    ax: Axes,
    look: Look,
    label: str,
    x: ArrayLike,
    y: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    hollow: ArrayLike = False,
) -> None:
    """A line with markers and a band. A point without neighbours gets a bar instead of a band.

    Points marked `hollow` rest on little: they are open, and get a thin bar, so that their wide
    intervals do not bury the others.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    weak = np.broadcast_to(np.asarray(hollow, bool), x.shape)
    if low is not None and high is not None:
        low, high = np.asarray(low, float), np.asarray(high, float)
        solid = np.isfinite(y + low + high) & ~weak
        padded = np.pad(solid, 1)
        banded = solid & (padded[:-2] | padded[2:])
        if banded.any():
            ax.fill_between(x, low, high, where=banded.tolist(), fc=look.colour, alpha=0.18, lw=0)
        if not banded.all():
            ax.vlines(x[~banded], low[~banded], high[~banded], look.colour, lw=0.8, alpha=0.6)
    marks: dict[str, Any] = {"c": look.colour, "marker": look.marker}
    if weak.any():
        ax.plot(x, y, ls=":", lw=0.8, mfc="white", markevery=weak.tolist(), **marks)
    ax.plot(x, np.where(weak, np.nan, y), ls=look.line, label=label, **marks)


def intervals(
    ax: Axes, look: Look, label: str, y: ArrayLike, x: ArrayLike, low: ArrayLike, high: ArrayLike
) -> None:
    """Estimates `x` with horizontal intervals at heights `y`, as in a forest plot."""
    ax.hlines(y, low, high, look.colour, lw=1.3)
    ax.plot(x, y, c=look.colour, marker=look.marker, ls="", label=label)


def ridges(ax: Axes, look: Look, samples: Mapping[int, np.ndarray], truth: float, few: int) -> None:
    """A kernel density of each sample at its height on a `category_axis`; under `few`, ticks."""
    ends = {
        y: [np.quantile(sample, 0.01, method="lower"), np.quantile(sample, 0.99, method="higher")]
        for y, sample in samples.items()
    }
    shapes = []
    for y, sample in samples.items():
        # Silverman's bandwidth from the quartiles, which heavy tails leave alone.
        spread = np.ptp(np.quantile(sample, [0.25, 0.75])) / 1.34
        bandwidth = 0.9 * min(spread, sample.std()) * len(sample) ** -0.2
        if len(sample) < few or not bandwidth > 0:
            ax.vlines(np.unique(sample), y - 0.5, y, look.colour, lw=0.8)
            continue
        # Half the grid follows the quantiles, so that a narrow peak between long tails shows.
        even = np.linspace(ends[y][0] - 2 * bandwidth, ends[y][1] + 2 * bandwidth, 28)
        x = np.sort([*even, *np.quantile(sample, np.linspace(0.04, 0.96, 20))])
        density = np.exp(-0.5 * ((x[:, None] - sample) / bandwidth) ** 2).sum(axis=1)
        shapes.append(
            [(x[0], y), *zip(x, y - 0.85 * density / density.max(), strict=True), (x[-1], y)]
        )
    ax.add_collection(PolyCollection(shapes, fc=(look.colour, 0.45), ec=look.colour, lw=0.6))
    reference(ax, truth, "True value", vertical=True)
    reached = np.append(truth, [*ends.values()])
    low, high = reached.min(), reached.max()
    pad = 0.12 * (high - low) or 1
    ax.set_xlim(low - pad, high + pad)
    ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z.4g}".replace("-", "−")))


def reference(ax: Axes, value: float, label: str = "", vertical: bool = False) -> None:
    """The line that a result should lie on, such as nominal coverage."""
    draw = ax.axvline if vertical else ax.axhline
    draw(value, c=INK, lw=0.8, ls=(0, (4, 2)), label=label, zorder=1.5)


def epsilon_axis(ax: Axes, epsilons: Iterable[float], label: str = "Total ε") -> dict[float, int]:
    """Space the budgets evenly, as they span nine orders of magnitude; return their positions."""
    ordered = sorted(set(epsilons))
    ax.set_xticks(range(len(ordered)), [budget(e).removeprefix("0") for e in ordered])
    ax.set_xlim(-0.5, max(len(ordered), 1) - 0.5)
    ax.set_xlabel(label)
    return {epsilon: position for position, epsilon in enumerate(ordered)}


def category_axis(ax: Axes, labels: Sequence[str]) -> None:
    """Name heights 0, 1, … from the top down, for `intervals`."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


class _LogTicks(LogLocator):
    """Powers of ten, and also 2 and 5 times them where the axis spans few."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        short = max(vmin, vmax) < 100 * min(vmin, vmax)
        self.set_params(subs=(1, 2, 5) if short else (1,), numticks=6)
        return super().tick_values(vmin, vmax)


def log_axis(ax: Axes, which: str = "y") -> None:
    """A logarithmic axis with few ticks, labelled in plain text. Use it in place of set_yscale."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.yaxis if which == "y" else ax.xaxis
    axis.set_major_locator(_LogTicks())
    axis.set_major_formatter(FuncFormatter(lambda value, _: power(value)))
    axis.set_minor_locator(NullLocator())
