"""The article: one self-contained page that tells what a run found, around the drawn items."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from dipstick.papers.ganev.report import tables as ganev
from dipstick.papers.nombo_charest import conclusions as nombo_charest
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.overview.advice import advise
from dipstick.papers.overview.judging import reproduction
from dipstick.papers.report import checks, labels, terms
from dipstick.papers.report.exhibits import as_csv, fill
from dipstick.papers.report.results import Results
from dipstick.render import numbers, page

POINT = "table synthesizer epsilon term coverage low high width replications tried verdict"


def article(
    results: Results, studies: Sequence[str], plotter: Sequence[Path], revised: Sequence[str] = ()
) -> str:
    """`plotter` holds the scripts of Vega and Vega-Lite, each with its LICENSE beside it.

    `revised` names the methods that have changed since their results were recorded.
    """
    items = [i for study in studies for i in results.items(study) if i.place != "supplement"]
    places = {item.place for item in items}
    judged = [s for s in studies if s == "disparity" or "agreement" in places]

    def saved(name: str) -> Markup:
        path = results.folder / name
        return page.content(path.read_text(encoding="utf-8")) if path.exists() else Markup()

    filled = fill(
        "overview/templates/article.html",
        results=results,
        items=items,
        places=places,
        # Of a figure and a table with one name, the figure is linked to.
        named={item.name: item for item in reversed(items)},
        papers={study: reproduction(study, results) for study in judged},
        study=_coverage_study(results, "use" in places) if "inference" in studies else None,
        scripts=[_script(path) for path in plotter],
        saved=saved,
        revised=revised,
        ganev=ganev.SAY,
        nombo_charest=nombo_charest,
        checks=checks,
        own=terms.SAY,
    )
    return str(filled)


def _script(path: Path) -> Markup:
    licence, code = (p.read_text(encoding="utf-8") for p in (path.with_name("LICENSE"), path))
    return Markup(f"/* {licence} */\n{code}".replace("</script", r"<\/script"))


def _coverage_study(results: Results, ranked: bool) -> dict[str, Any]:
    """The advice, and the points that a reader can pick from. The battery has too many to list."""
    rows = terms.terms(results)
    advice, rows = advise(results, rows, ranked), rows[rows.role != "battery"]
    rank = rows.simulation.map({name: at for at, name in enumerate(SIMULATIONS)}).fillna(-1)
    rows = rows.assign(rank=rank, varied=rows.variant != "default")
    rows = rows.sort_values(["rank", "varied", "role"], kind="stable")
    aside = rows.role.map({"undeclared": " (undeclared)"}).fillna("")
    points: pd.DataFrame = rows.assign(
        table=rows.simulation,
        synthesizer=rows.method,
        term=rows.estimand.map(labels.estimand) + aside,
        coverage=rows.value,
    )[POINT.split()]
    records = points.assign(epsilon=points.epsilon.map(numbers.budget))
    return {
        "advice": advice,
        "terms": rows,
        "points": json.loads(records.to_json(orient="records", double_precision=3)),
        "csv": as_csv(points).encode(),
    }
