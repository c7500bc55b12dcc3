"""Writing the claims table as HTML, Markdown and CSV."""

from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.claims import tables
from dipstick.papers.claims.disparity import ganev
from dipstick.papers.claims.evidence import Paper
from dipstick.papers.claims.inference import nombo_charest
from dipstick.render import page

SOURCE = (
    "`make figures` generates this page from the record. [record.md](record.md) says what the "
    "record holds, and [differences.md](differences.md) looks into each group of disagreements."
)


def draw_claims(preset_folder: Path) -> None:
    papers = [nombo_charest(preset_folder), ganev(preset_folder)]
    write_text(preset_folder / "claims.html", _html(papers))
    write_text(preset_folder / "claims.md", _markdown(papers))
    write_text(preset_folder / "claims.csv", tables.frame(papers).to_csv(index=False))


def _html(papers: list[Paper]) -> str:
    def table(table: tables.Table, labels: int = 1) -> str:
        return page.table(table.header, table.rows, labels)

    return page.page(
        "Do the two papers reproduce?",
        page.paragraph(tables.headline(papers)),
        table(tables.conclusions(papers), labels=3),
        *map(page.note, [tables.RULE, *(paper.basis for paper in papers)]),
        page.folded("Every test", table(tables.tests(papers), labels=2)),
        page.folded("Published cells by paper", table(tables.cells(papers))),
    )


def _markdown(papers: list[Paper]) -> str:
    blocks = [
        "# Results",
        SOURCE,
        tables.headline(papers),
        "## Conclusions",
        _markdown_table(tables.conclusions(papers)),
        tables.RULE,
        *(paper.basis for paper in papers),
        "## Published cells",
        _markdown_table(tables.cells(papers)),
        "[report.md](report.md) and [disparity.md](disparity.md) say when a cell agrees.",
        "## Every test",
        _markdown_table(tables.tests(papers)),
    ]
    return "\n\n".join(blocks) + "\n"


def _markdown_table(table: tables.Table) -> str:
    def line(row: list[page.Cell] | str) -> list[str]:
        if isinstance(row, str):
            return [f"**{row}**", *[""] * (len(table.header) - 1)]
        return ["<br>".join(filter(None, [cell.text, cell.detail])) for cell in row]

    lines = [table.header, ["---"] * len(table.header), *map(line, table.rows)]
    return "\n".join(f"| {' | '.join(entries)} |" for entries in lines)
