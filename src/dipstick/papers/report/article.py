"""The article: one self-contained page that tells what a run found, around the drawn items."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from dipstick.papers.ganev.report import findings as ganev
from dipstick.papers.ganev.report.conclusions import scope
from dipstick.papers.leaderboard import report as leaderboard
from dipstick.papers.nombo_charest import findings as nombo_charest
from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.papers.report import checks, claims, exhibits, labels, own, verdicts
from dipstick.papers.report.exhibits import as_csv
from dipstick.papers.report.frames import where
from dipstick.papers.report.judging import reproduction
from dipstick.papers.report.results import Results
from dipstick.render import numbers, page
from dipstick.runs.blocks import CELL

TITLES = {
    "inference": "Can you trust an interval from private synthetic data?",
    "disparity": "Which hurts small classes more, DP-SGD or PATE?",
}


def article(results: Results, studies: Sequence[str], plotter: Sequence[Path]) -> str:
    """`plotter` holds the scripts of Vega and Vega-Lite, each with its LICENSE beside it."""
    items = [item for study in studies for item in results.items(study)]
    items = [item for item in items if item.place != "supplement"]
    places = {item.place for item in items}
    judged = [s for s in studies if s == "disparity" or "agreement" in places]
    choices = points(results) if "inference" in studies else pd.DataFrame()

    def saved(name: str) -> Markup:
        path = results.folder / name
        return page.content(path.read_text(encoding="utf-8")) if path.exists() else Markup()

    return page.render(
        "papers/report/templates/article.html",
        title=TITLES[studies[0]],
        results=results,
        studies=studies,
        items=items,
        places=places,
        # Of a figure and a table with one name, the figure is linked to.
        named={item.name: item for item in reversed(items)},
        papers={study: reproduction(study, results) for study in judged},
        points=json.loads(choices.to_json(orient="records", double_precision=3)),
        points_csv=as_csv(choices).encode(),
        scripts=[_script(path) for path in plotter],
        saved=saved,
        scope=scope,
        leaderboard=leaderboard,
        **{"checks": checks, "ganev": ganev, "nombo_charest": nombo_charest, "own": own},
        **{"labels": labels, "numbers": numbers, "tally": claims.tally, "verdicts": verdicts},
    )


def _script(path: Path) -> Markup:
    licence, code = (p.read_text(encoding="utf-8") for p in (path.with_name("LICENSE"), path))
    return Markup(f"/* {licence} */\n{code}".replace("</script", r"<\/script"))


def points(results: Results) -> pd.DataFrame:
    """What the reader can pick from: each estimand's coverage and width in each cell."""
    key = [*CELL, "estimand"]
    widths = where(results.judged, measure="relative_width").set_index(key).value.rename("width")
    rows = where(results.judged, measure="coverage_pct").join(widths, on=key)
    order = [*results.config["inference"]["scenarios"], *DESIGNS, *rows.simulation.unique()]
    rows = rows.assign(table=rows.simulation.map(order.index), changed=rows.variant != "default")
    rows = exhibits.ordered(rows).sort_values(["table", "changed"], kind="stable")
    # A variant is named only where the same table was also run without it.
    rows["changed"] &= rows.simulation.isin(where(rows, variant="default").simulation)
    methods = [
        labels.synthesizer(row.synthesizer)
        + (f", {row.variant.replace('_', ' ')}" if row.changed else "")
        + (f", m = {row.m}" if row.m not in (1, results.copies) else "")
        for row in rows.itertuples()
    ]
    terms = where(results.table("estimands"), role="undeclared")
    undeclared = set(zip(terms.simulation, terms.estimand, strict=True))
    shown = {
        "table": rows.simulation,
        "synthesizer": methods,
        "private": rows.synthesizer.map(labels.is_private),
        "epsilon": rows.epsilon.map(numbers.budget),
        "term": [
            labels.estimand(estimand) + (" (undeclared)" if (table, estimand) in undeclared else "")
            for table, estimand in zip(rows.simulation, rows.estimand, strict=True)
        ],
        "coverage": rows.value,
        **{name: rows[name] for name in ("low", "high", "width", "replications", "verdict")},
    }
    return pd.DataFrame(shown)
