from dipstick.papers.report import catalogue
from dipstick.papers.report.catalogue import PLACES

# Every page is set from these, and takes its words from them.
TEMPLATES = sorted(
    path
    for package in ("render", "papers")
    for path in ROOT.glob(f"src/dipstick/{package}/**/*")
    if path.suffix in (".html", ".css", ".mplstyle", ".js", ".md", ".yaml")
)
# The article's interactive plot is drawn by the copies of Vega that Snakemake's report uses.
PLOTTER = [
    Path(snakemake.__file__).parent / f"assets/data/{n}/{n}.js" for n in ("vega", "vega-lite")
]
DISPARITY_RESULTS = [
    *multiext(f"{DISPARITY}/", "summary.csv", "classes.csv", "models.csv", "sets.csv"),
    *multiext(f"{DISPARITY}/", "training.csv", "likely_authors.csv", "sheets.npz", "about.json"),
]


def listed(path, category, subcategory, label):
    # With a second label, a search that finds two items crashes Snakemake's report.
    return report(path, category=category, subcategory=subcategory, labels={"Item": label})


def findings_page(path, position, shows):
    """The report opens on the first page of this category, which heads its menu."""
    return listed(path, PLACES["front"], None, f"{position}. {shows}")


def item_files(item):
    shown, *others = (f"{OUT}/{name}" for name in item.files)
    if item.place == "front":
        return [findings_page(shown, 1, item.shows), *others]
    # The padding sorts 2 before 10 in the menu.
    kind, number = item.label.split()
    label = f"{kind} {number:>2}. {item.shows}" if number.isdigit() else item.title
    return [listed(shown, PLACES[item.place], None, label), *others]


def groups(items_by_study):
    """The items that each job draws."""
    jobs = {}
    for name, items in items_by_study.items():
        for item in items:
            jobs.setdefault((name, item.group), []).append(item)
    return jobs
