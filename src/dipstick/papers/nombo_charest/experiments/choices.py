"""What a steward or an analyst has to decide: how many copies, and whether to trust a test."""

import pandas as pd

from dipstick.papers.claims.verdicts import COVERS
from dipstick.papers.nombo_charest.report.figures import headline_cells
from dipstick.papers.report import labels
from dipstick.papers.report.exhibits import Exhibit
from dipstick.papers.report.frames import extreme, where
from dipstick.papers.report.intervals import shortfall
from dipstick.papers.report.item import Item
from dipstick.papers.report.marks import Series, by_synthesizer, chart, percent
from dipstick.papers.report.results import Results
from dipstick.render.numbers import budget, listing
from dipstick.render.style import series

TRADE_OFF = {"coverage_pct": "Coverage (%)", "relative_width": "Width ÷ original's"}


def copies(item: Item, results: Results) -> Exhibit:
    rows = where(results.judged, variant="copies")
    panels: dict[tuple[str, str], pd.DataFrame] = {}
    findings = []
    for _, label, own in by_synthesizer(rows):
        for title, cell in headline_cells(own).items():
            found = {f"{label}\n{name}": where(cell, measure=m) for m, name in TRADE_OFF.items()}
            panels |= {(line, title): part for line, part in found.items()}
            coverage, width = found.values()
            covering = width.merge(where(coverage, verdict=COVERS)[["epsilon", "m"]])
            best = [
                f"m = {extreme(part).m} at ε = {budget(epsilon)}"
                for epsilon, part in covering.dropna(subset="value").groupby("epsilon")
            ]
            findings.append(
                f"{title}, with {label}: of the intervals that are shown to cover, the narrowest "
                f"come from {listing(best)}."
                if best
                else f"{title}, with {label}: no interval is shown to cover."
            )

    def by_budget(part: pd.DataFrame) -> list[Series]:
        epsilons = enumerate(sorted(set(rows.epsilon)))
        return [(series(i), f"ε = {budget(e)}", where(part, epsilon=e)) for i, e in epsilons]

    remark = f"The total budget is fixed along each line. n = {results.rows:,}."
    return chart(item, remark, panels, findings, by_budget, ("m", "Copies m"), sharey=False)


def null_slope(item: Item, results: Results) -> Exhibit:
    rows = where(results.summary, variant="null_slope", estimand="slope_y3", measure="coverage_pct")
    errors = shortfall(rows[rows.m.isin([1, results.copies])], 100, "type_one_error_pct")
    rules = {"Tₚ": where(errors, judged=True), "Naive ū": where(errors, rule="naive")}
    findings = []
    for name in labels.in_order(errors.synthesizer):
        if name not in labels.CONTROLS:
            tp, naive = (extreme(where(own, synthesizer=name), True) for own in rules.values())
            findings.append(
                f"With {labels.synthesizer(name)}, Tₚ's highest rate is {percent(tp)}, at "
                f"ε = {budget(tp.epsilon)}. The naive ū's is {percent(naive)}."
            )
    remark = (
        "The predictor is correlated with the outcome only through another predictor. A test at 5% "
        f"rejects when the interval excludes zero. The controls have no budget. {results.setting}"
    )
    panels = {("Type I error (%)", title): own for title, own in rules.items()}
    return chart(item, remark, panels, findings)
