"""Writing a group of the catalogue's items beside the result files."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from dipstick.files import write_text
from dipstick.papers.nombo_charest.report import checks, comparison, figures, tables, verdicts
from dipstick.papers.nombo_charest.report.catalogue import Item, groups
from dipstick.papers.nombo_charest.report.findings import findings
from dipstick.papers.nombo_charest.report.results import Results
from dipstick.render.canvas import save

TABLES: dict[str, Callable[[Item, Results], str]] = {
    "controls": checks.controls,
    "comparison": comparison.table,
    "synthesizers": checks.synthesizers,
    "missing": checks.missing,
    "variants": checks.variants,
}
FIGURES: dict[str, Callable[[Item, Results], Figure]] = {
    "coverage": figures.headline,
    "agreement": comparison.plot,
}


def draw_item(item: Item, results: Results) -> None:
    folder = results.folder / "inference"
    if item.kind == "table":
        write_text(folder / item.files[0], TABLES.get(item.name, tables.grid)(item, results))
    else:
        save(FIGURES.get(item.name, figures.curves)(item, results), folder / item.stem)


def draw_group(group: str, preset_folder: Path) -> None:
    results, folder = Results(preset_folder), preset_folder / "inference"
    for item in groups([group])[group]:
        draw_item(item, results)
    if group == "overview":
        write_text(folder / "comparison.csv", verdicts.compare(results).to_csv(index=False))
        headline = (folder / "figures/coverage.svg").read_bytes()
        write_text(folder / "findings.html", findings(results, headline))
