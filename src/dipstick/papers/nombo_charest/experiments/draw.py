"""Writing the experiments' figures and their page."""

from collections.abc import Callable
from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.nombo_charest.experiments import applications, choices, experiments, failures
from dipstick.papers.nombo_charest.experiments.goal import goal
from dipstick.papers.nombo_charest.experiments.section import Section
from dipstick.papers.nombo_charest.report.catalogue import Item
from dipstick.papers.nombo_charest.report.results import Results
from dipstick.papers.nombo_charest.report.tables import plain
from dipstick.render import page
from dipstick.render.canvas import save

TITLE = "New findings: when do private copies give intervals that cover?"
INTRODUCTION = (
    "The synthesizer that does best in the paper is not private, and its authors ask when Tₚ works "
    "and how to choose m. These experiments are not in the paper. A pair of limits in brackets is "
    "a 95% Monte Carlo interval; the replications behind it are under the figure."
)
SECTIONS: dict[str, Callable[[Item, Results], Section]] = {
    "causes": failures.causes,
    "ablations": failures.ablations,
    "copies": choices.copies,
    "null_slope": choices.null_slope,
    "real_data": applications.real_data,
    "subgroup": applications.subgroup,
}


def draw_experiments(preset_folder: Path) -> None:
    results, folder = Results(preset_folder), preset_folder / "inference"
    blocks = [page.paragraph(INTRODUCTION), *goal(results)]
    for item in experiments(set(results.cells.variant)):
        section = SECTIONS[item.name](item, results)
        save(section.figure, folder / item.stem)
        blocks.append(page.image((folder / item.files[0]).read_bytes(), item.title))
        blocks.append(page.bullets(section.findings))
        if not section.rows.empty:
            blocks.append(page.folded(f"The table behind {item.label}", plain(section.rows)))
    write_text(folder / "new_findings.html", page.page(TITLE, *blocks))
