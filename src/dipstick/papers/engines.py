"""Whether two engines give the same distribution of q and u, and the page that shows it.

An interval inside its declared margins is two one-sided tests passed at 5% (Schuirmann, 1987).
Values are first winsorised, because a GAN's slopes may have no mean or variance at all.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dipstick.papers.report import labels
from dipstick.papers.report.catalogue import Item
from dipstick.papers.report.exhibits import Exhibit, by_synthesizer, fill
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.render import plots
from dipstick.render.canvas import canvas, panels
from dipstick.render.style import Look
from dipstick.runs.config import Equivalence
from dipstick.seeds import stream

RESAMPLES = 2000
WINSOR = (0.05, 0.95)
LIMITS = (0.05, 0.95)
CONTRASTS = {
    ("q", "mean"): "Mean of q",
    ("q", "spread"): "Spread of q",
    ("log_u", "mean"): "Mean of log u",
    ("log_u", "spread"): "Spread of log u",
}
CANDIDATES = ("fast", "wrong")
WRONG = Look("#8A8A8A", "x")
REACH = 3
"""The axes span this many margins either way."""


def _contrasts(reference: np.ndarray, candidate: np.ndarray) -> dict[str, np.ndarray]:
    """Along the last axis: the difference of means in pooled SDs, and the ratio of SDs."""
    cuts = np.quantile(np.concatenate([reference, candidate], -1), WINSOR, axis=-1, keepdims=True)
    reference, candidate = reference.clip(*cuts), candidate.clip(*cuts)
    old, new = reference.var(axis=-1, ddof=1), candidate.var(axis=-1, ddof=1)
    shift = candidate.mean(axis=-1) - reference.mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"mean": shift / np.sqrt((old + new) / 2), "spread": np.sqrt(new / old)}


def compare(
    reference: np.ndarray, candidate: np.ndarray, margins: Equivalence, rng: np.random.Generator
) -> Iterator[dict[str, float | str]]:
    """For the mean and the spread: the contrast, its 90% bootstrap interval and a verdict."""
    allowed = {
        "mean": (-margins.mean_margin, margins.mean_margin),
        "spread": (1 / margins.spread_margin, margins.spread_margin),
    }
    observed = resampled = {statistic: np.array(np.nan) for statistic in allowed}
    if min(len(reference), len(candidate)) > 1:
        observed = _contrasts(reference, candidate)
        resampled = _contrasts(
            *(rng.choice(x, (RESAMPLES, len(x))) for x in (reference, candidate))
        )
    for statistic, (least, most) in allowed.items():
        lower, upper = np.quantile(resampled[statistic], LIMITS, method="nearest")
        inside, outside = least < lower and upper < most, upper < least or most < lower
        yield {
            "statistic": statistic,
            "value": float(observed[statistic]),
            "lower": lower,
            "upper": upper,
            "margin_lower": least,
            "margin_upper": most,
            "verdict": "equivalent" if inside else "different" if outside else "inconclusive",
        }


def _quantities(copies: pd.DataFrame) -> dict[str, np.ndarray]:
    fitted = copies[copies.status == "ok"]
    # A constant column gives u = 0, which winsorising needs as a very small number.
    return {"q": fitted.q.to_numpy(), "log_u": np.log(fitted.u.to_numpy().clip(1e-30))}


def compare_engines(copies: pd.DataFrame, margins: Equivalence, seed: int) -> pd.DataFrame:
    """The fast and the wrong engine against the library, for every synthesizer and estimand."""
    keys = ["synthesizer", "simulation", "epsilon", "estimand"]
    rows = []
    for key, cell in copies.groupby(keys, sort=False):
        library = cell[cell.variant == "equivalence_library"]
        for role in CANDIDATES:
            candidate = cell[cell.variant == f"equivalence_{role}"]
            for quantity, values in _quantities(candidate).items():
                reference = _quantities(library)[quantity]
                names = dict(zip(keys, key, strict=True), candidate=role, quantity=quantity)
                counts = {
                    "library_copies": len(reference),
                    "candidate_copies": len(values),
                    "failed_copies": len(library) + len(candidate) - len(reference) - len(values),
                }
                rng = stream(seed, "equivalence", *key, role, quantity)
                rows += [names | row | counts for row in compare(reference, values, margins, rng)]
    return pd.DataFrame(rows)


def exhibit(item: Item, results: Results) -> Exhibit:
    intervals = pd.read_csv(results.folder / "equivalence/intervals.csv")
    settings = results.config["equivalence"]
    said = fill("engines.html", verdict, intervals=intervals, settings=settings)
    return Exhibit(intervals, _plot(item, intervals, said.remark.striptags()), [said.findings])


def verdict(contrasts: pd.DataFrame) -> str:
    """An engine is equivalent only if every contrast is."""
    found = set(contrasts.verdict)
    if found == {"equivalent"}:
        return "equivalent"
    return "different" if "different" in found else "inconclusive"


def _plot(item: Item, intervals: pd.DataFrame, note: str) -> Figure:
    lines: dict[tuple[str, str], str] = {}
    for name in labels.in_order(intervals.synthesizer):
        lines[name, ""] = labels.synthesizer(name)
        estimands = where(intervals, synthesizer=name).estimand
        lines |= {(name, estimand): labels.estimand(estimand) for estimand in estimands}
    heights = [list(lines).index((row.synthesizer, row.estimand)) for row in intervals.itertuples()]
    with canvas(item.title, note, 0.9 + 0.18 * len(lines)) as figure:
        axes = panels(figure, list(CONTRASTS.values()), 4, sharey=True)
        for ax, (quantity, statistic) in zip(axes, CONTRASTS, strict=True):
            rows = where(intervals.assign(y=heights), quantity=quantity, statistic=statistic)
            _panel(ax, rows, ratio=statistic == "spread")
        plots.category_axis(axes[0], list(lines.values()))
        for tick, (_, estimand) in zip(axes[0].get_yticklabels(), lines, strict=True):
            tick.set_fontweight("normal" if estimand else "bold")
    return figure


def _panel(ax: Axes, rows: pd.DataFrame, ratio: bool) -> None:
    margins = rows[["margin_lower", "margin_upper"]].iloc[0].to_numpy(float)
    if ratio:
        plots.log_axis(ax, "x")
    centre, ends = (1, margins**REACH) if ratio else (0, margins * REACH)
    ax.axvspan(*margins, fc="#E4EBF1", lw=0, zorder=0, label="Margins")
    plots.reference(ax, centre, vertical=True)
    for candidate, (style, label, own) in product(CANDIDATES, by_synthesizer(rows)):
        own, fast = where(own, candidate=candidate), candidate == "fast"
        style, label = (style, label) if fast else (WRONG, "Wrong engine")
        y = own.y + (-0.17 if fast else 0.17)
        value, lower, upper = (own[column].clip(*ends) for column in ("value", "lower", "upper"))
        plots.intervals(ax, style, label, y, value.where(value == own.value), lower, upper)
        for end, marker in zip(ends, "<>", strict=True):
            beyond = value[value == end], y[value == end]
            ax.plot(*beyond, marker, c=style.colour, clip_on=False, in_layout=False)
    ticks = (0.5, 1, 2) if ratio else (-1, 0, 1)
    ax.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
    ax.set(xlim=ends, xlabel="Ratio of SDs" if ratio else "Difference, in SDs")
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
