"""Writing the catalogue's items beside the result files."""

from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.ganev.report import figures, tables
from dipstick.papers.ganev.report.catalogue import items
from dipstick.papers.ganev.report.comparison import compare
from dipstick.papers.ganev.report.findings import findings
from dipstick.papers.ganev.report.results import Results
from dipstick.papers.ganev.report.verdicts import verdicts
from dipstick.render import canvas


def draw(folder: Path, sheets: bool = True) -> None:
    results = Results(folder)
    for item in items(results.config["settings"] if sheets else ()):
        stem = folder / item.stem
        if item.kind == "table":
            write_text(stem.with_suffix(".html"), getattr(tables, item.drawing)(item, results))
        else:
            canvas.save(getattr(figures, item.drawing)(item, results), stem, item.suffixes)
        if item.drawing == "trade_off":
            headline = stem.with_suffix(".svg").read_bytes()

    judged = verdicts(results.main(results.models))
    write_text(folder / "verdicts.csv", judged.to_csv(index=False))
    cells = compare(results).replace({"teachers": {0: None}, "published_teachers": {0: None}})
    write_text(folder / "comparison.csv", cells.to_csv(index=False))
    write_text(folder / "disparity_findings.html", findings(results, judged, headline))
