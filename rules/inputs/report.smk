from dipstick.papers.ganev.report import catalogue as disparity_catalogue
from dipstick.papers.nombo_charest.report import catalogue
from dipstick.papers.nombo_charest.experiments import experiments

STYLESHEET = ROOT / "src/dipstick/render/page.css"
DISPARITY_RESULTS = [
    *multiext(f"{DISPARITY}/", "summary.csv", "classes.csv", "models.csv", "sets.csv"),
    *multiext(f"{DISPARITY}/", "training.csv", "sheets.npz", "about.json"),
]


def listed(path, category, subcategory, label, shows):
    return report(
        path, category=category, subcategory=subcategory, labels={"Item": label, "Shows": shows}
    )


def findings_page(path, position, shows):
    """report/front.rst sets the pages of this category on the front page, by position."""
    return listed(path, "Findings", None, str(position), shows)


def item_files(item):
    shown, *others = (f"{OUT}/inference/{name}" for name in item.files)
    kind = f"{item.kind.title()}s"
    return [listed(shown, item.section, kind, item.label, item.description), *others]


def disparity_files(item):
    shown, *others = (f"{DISPARITY}/{item.stem}{suffix}" for suffix in item.suffixes)
    kind = f"{item.kind.title()}s"
    return [listed(shown, "Class disparity", kind, item.label, item.shows), *others]
