"""Every figure and table of the report. An entry here gives it a rule, files and a place to appear.

Standard library only: Snakemake reads this to learn the outputs before any job runs.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dipstick.papers.ganev.jobs import SHEET_SETTING
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import labels
from dipstick.runs.methods import METHODS

ALL_RULES, TP = tuple(labels.RULES), ("tp",)
ALL = tuple(labels.SETTINGS)
BALANCED, MINORITY, MAJORITY, MIXED, IMBALANCED = ALL[:1], ALL[1:3], ALL[3:5], ALL[5:], ALL[1:]
ABLATIONS = ("public_bounds", "frozen_seeds", "one_fit")
NC, BEYOND = "nombo_charest", "nombo_charest.experiments"
PLACES = {
    "front": "Article and findings",
    "own": "Your tables and synthesizers",
    "found": "Overview",
    "use": "Overview",
    "agreement": "Overview",
    "nombo_charest": "Nombo and Charest",
    "beyond": "New experiments",
    "ganev": "Ganev",
    "checks": "Checks and provenance",
    "supplement": "Supplement",
}
"""Where the article sets an item, and the folder that holds it in the menu of report.html.
The article leaves the supplement to that menu, which is sorted by name."""


@dataclass(frozen=True)
class Panel:
    """One measure of one estimand, by synthesizer and ε: a part of a table or of a figure."""

    estimand: str
    measure: str
    rules: tuple[str, ...] = ("",)
    factor: int = 1

    @property
    def title(self) -> str:
        rule = f", {labels.RULES[self.rules[0]]}" if len(self.rules) == 1 and self.rules[0] else ""
        factor = f" × {self.factor:,}" if self.factor != 1 else ""
        measure = labels.MEASURES[self.measure].label
        return f"{measure}{factor}{rule}: {labels.estimand(self.estimand)}"


@dataclass(frozen=True)
class Item:
    label: str
    """"Table" or "Figure", and its number."""
    name: str
    shows: str
    draw: str
    """The module:function under dipstick.papers that makes an Exhibit of the item and results."""
    place: str = "checks"
    group: str = "overview"
    """The job that draws it, since starting a job costs as much as several figures."""
    study: str = "inference"
    """The folder of results/<preset> that it is drawn from, and written to."""
    simulation: str = ""
    panels: tuple[Panel, ...] = ()
    densities: str = ""
    """The estimand whose distribution of q̄ is drawn beneath the panels."""
    settings: tuple[str, ...] = ()
    """Which of Ganev's settings it shows."""
    variants: tuple[str, ...] = ()
    """An experiment is drawn if the run has one of these."""
    needs: tuple[str, ...] = ()
    """Other files of results/<preset> that it reads."""

    @property
    def kind(self) -> str:
        return self.label.split()[0].lower()

    @property
    def title(self) -> str:
        return f"{self.label}. {self.shows}"

    @property
    def module(self) -> str:
        return f"dipstick.papers.{self.draw.partition(':')[0]}"

    @property
    def stem(self) -> str:
        return f"{self.study}/{self.kind}s/{self.name}"

    @property
    def files(self) -> list[str]:
        """Its page, its numbers and, for a figure, the picture, under results/<preset>."""
        pictures = (".svg", ".pdf") if self.kind == "figure" else ()
        return [self.stem + suffix for suffix in (".html", ".csv", *pictures)]


def _paper(label: str, simulation: str, shows: str, *panels: Panel, **more: Any) -> Item:
    """Panels of Nombo and Charest's measures by synthesizer and ε, as a table or as curves."""
    draw = f"{NC}.tables:grid" if label.startswith("Table") else f"{NC}.figures:curves"
    item = Item(label, _name(label), f"{shows}, {labels.simulation(simulation)}", draw)
    more = {"place": "nombo_charest", "group": simulation, "panels": panels} | more
    return replace(item, simulation=simulation, **more)


def _ganev(label: str, shows: str, function: str, settings: tuple[str, ...] = ALL) -> Item:
    draw = f"ganev.report.{label.split()[0].lower()}s:{function}"
    name = f"disparity_{_name(label)}"
    return Item(label, name, shows, draw, "ganev", "disparity", "disparity", settings=settings)


def _name(label: str) -> str:
    return label.lower().replace(" ", "_")


def _bias_and_ratio(bias: str, *estimands: str) -> Iterator[Panel]:
    yield from (Panel(estimand, bias) for estimand in estimands)
    yield from (Panel(estimand, "ratio_bias_pct", TP) for estimand in estimands)


def _components(estimand: str) -> tuple[Panel, ...]:
    return Panel(estimand, "ubar"), Panel(estimand, "b_over_m")


def _variances(estimand: str) -> tuple[Panel, ...]:
    return *_components(estimand), Panel(estimand, "variance", TP), Panel(estimand, "mc_variance")


_added = partial(Item, place="beyond", group="experiments")

# fmt: off
CHECKS = (
    Item("Table C1", "controls", "Coverage of the controls", "report.checks:controls"),
    Item("Table C2", "synthesizers", "Synthesizers and guarantees", "report.checks:synthesizers"),
    Item("Table C3", "missing", "Skipped and failed cells", "report.checks:missing"),
    Item("Table C4", "computed", "What computed the coverage study", "report.checks:computed"),
)
OVERVIEW = (
    Item("Figure O1", "coverage", "Coverage of Tₚ's 95% intervals against ε",
         f"{NC}.figures:headline", "found"),
    Item("Figure O2", "agreement", "Our values against the published", f"{NC}.figures:published",
         "agreement"),
    Item("Table O3", "comparison", "Comparison with the published cells", f"{NC}.tables:published",
         "agreement"),
    Item("Table S0", "variants", "Variants of the paper's set-up", f"{NC}.tables:variants",
         "supplement"),
)
NOMBO_CHAREST = (
    _paper("Table 1", "normal", "Bias of the mean of Y₁", Panel("mean_y1", "bias")),
    _paper("Table 2", "normal", "Monte Carlo variance of the mean of Y₁",
           Panel("mean_y1", "mc_variance", factor=1000)),
    _paper("Table 3", "normal", "Ratio bias for the mean of Y₁",
           Panel("mean_y1", "ratio_bias_pct", ALL_RULES)),
    _paper("Table 4", "normal", "Coverage for the mean of Y₁",
           Panel("mean_y1", "coverage_pct", ALL_RULES)),
    _paper("Table 5", "normal", "Relative bias of the slopes",
           Panel("slope_y2", "relative_bias_pct"), Panel("slope_y3", "relative_bias_pct")),
    _paper("Table 6", "normal", "Ratio bias for the slope β₂",
           Panel("slope_y2", "ratio_bias_pct", ALL_RULES)),
    _paper("Table 7", "skewed", "Bias and ratio bias for the means of Y₂ and Y₃",
           *_bias_and_ratio("bias", "mean_y2", "mean_y3")),
    _paper("Table 8", "skewed", "Relative bias and ratio bias for the slopes",
           *_bias_and_ratio("relative_bias_pct", "slope_y2", "slope_y3")),
    _paper("Table 9", "binary", "Relative bias of the mean of Y₁",
           Panel("mean_y1", "relative_bias_pct")),
    _paper("Table 10", "binary", "Ratio bias for the mean of Y₁",
           Panel("mean_y1", "ratio_bias_pct", ALL_RULES)),
    _paper("Table 11", "binary", "Coverage of Tₚ for the mean of Y₁",
           Panel("mean_y1", "coverage_pct", TP)),
    _paper("Figure 1", "normal", "Components of Tₚ and densities of q̄ for the mean of Y₁",
           *_components("mean_y1"), densities="mean_y1"),
    _paper("Figure 2", "normal", "Tₚ, its components and the true variance for the slope β₂",
           *_variances("slope_y2")),
    _paper("Figure 3", "skewed", "Components of Tₚ for the means of Y₂ and Y₃",
           *_components("mean_y2"), *_components("mean_y3")),
    _paper("Figure 4", "binary", "Components of Tₚ and densities of q̄ for the mean of Y₁",
           *_components("mean_y1"), densities="mean_y1"),
)
EXPERIMENTS = (
    _added("Figure N1", "causes", "Why Tₚ fails: coverage lost to bias and to missed variance",
           f"{BEYOND}:causes", variants=(*ABLATIONS, "copies", "null_slope")),
    _added("Figure N2", "ablations", "What the bounds, the seeds and separate fits do to Tₚ",
           f"{BEYOND}:ablations", variants=ABLATIONS),
    _added("Figure N3", "copies", "How many copies: coverage and width against m",
           f"{BEYOND}:copies", variants=("copies",)),
    _added("Figure N4", "null_slope", "Type I error for a slope that is truly zero",
           f"{BEYOND}:null_slope", variants=("null_slope",)),
    _added("Figure N5", "real_data", "Real data: the RAND Health Insurance Experiment",
           f"{BEYOND}:real_data", variants=("real_data",)),
    _added("Figure N6", "subgroup", "Coverage and width for the mean of a shrinking subgroup",
           f"{BEYOND}:subgroup", variants=("subgroup",)),
)
# Numbers are the paper's, and letters are our additions.
GANEV = (
    _ganev("Table 1", "Errors by ε, balanced classes", "by_budget", BALANCED),
    _ganev("Table 2", "Errors by number of teachers, balanced classes", "by_teachers", BALANCED),
    _ganev("Table 3", "Errors by ε, one minority class", "by_budget", MINORITY),
    _ganev("Table 4", "Errors by ε, one majority class", "by_budget", MAJORITY),
    _ganev("Table 5", "Errors by ε, mixed class sizes", "by_budget", MIXED),
    _ganev("Table 6", "Errors by number of teachers, imbalanced", "by_teachers", IMBALANCED),
    _ganev("Table A", "Comparison with the published cells", "published"),
    _ganev("Table B", "Methods, guarantees and missing fits", "methods"),
    replace(_ganev("Table C5", "What computed the study of class sizes", "computed"),
            place="checks"),
    _ganev("Table D", "What becomes of the thinned class", "small_class", MINORITY),
    _ganev("Figure 1", "Size and recall by class, one minority class", "by_budget", MINORITY),
    _ganev("Figure 2", "Size and recall by class, one majority class", "by_budget", MAJORITY),
    _ganev("Figure 3", "Size and recall relative to real, mixed class sizes", "relative", MIXED),
    _ganev("Figure 4", "Size and recall by number of teachers", "by_teachers", IMBALANCED),
    _ganev("Figure 5", "Size RMSE and recall TRMSE against ε", "trade_off"),
    _ganev("Figure 6", "Size and recall by class, balanced classes", "by_budget", BALANCED),
    _ganev("Figure 7", "Size and recall by number of teachers, balanced", "by_teachers", BALANCED),
    _ganev("Figure A", "Class size against length of training", "training"),
    _ganev("Figure D", "The thinned class against ε", "small_class", MINORITY),
)
LEADERBOARD = Item("Figure L", "leaderboard", "Do the intervals cover, and how wide are they?",
                   "leaderboard.report:exhibit", "use", "leaderboard", needs=("leaderboard.csv",))
EQUIVALENCE = Item("Figure E1", "margins", "The fast engines against the libraries",
                   "engines:exhibit", "front", "equivalence", "equivalence")
# fmt: on


def supplement(simulation: str) -> Iterator[Item]:
    """Every measure of every estimand, and the coverage plots."""
    series = f"S{list(labels.PAPER_SIMULATIONS).index(simulation) + 1}"
    estimands = SIMULATIONS[simulation].estimands

    def item(kind: str, number: int, name: str, shows: str, *panels: Panel, **more: str) -> Item:
        more |= {"name": f"{simulation}_{name}", "place": "supplement"}
        return _paper(f"{kind} {series}.{number}", simulation, shows, *panels, **more)

    per_rule = ("ratio_bias_pct", "coverage_pct", "bias_eliminated_coverage_pct", "interval_width")
    rule_free = ("bias", "relative_bias_pct", "mc_variance", "ubar", "b_over_m")
    for number, name in enumerate(estimands, 1):
        what = labels.estimand(name)
        panels = [Panel(name, measure) for measure in rule_free]
        panels += [Panel(name, measure, ALL_RULES) for measure in per_rule]
        panels += [Panel(name, measure, TP) for measure in labels.LOSSES]
        yield item("Table", number, name, f"Every measure for the {what}", *panels)
        shows = f"Variances and densities of q̄ for the {what}"
        yield item("Figure", number, name, shows, *_variances(name), densities=name)
    panels = [Panel(name, "coverage_pct", TP) for name in estimands]
    yield item("Figure", len(estimands) + 1, "coverage", "Coverage of Tₚ by estimand", *panels)
    panels = [Panel("mean_y1", "coverage_pct", (rule,)) for rule in ALL_RULES]
    yield item("Figure", len(estimands) + 2, "rules", "Coverage of the four rules", *panels)


def inference(arms: Collection[tuple[str, str, str]], config: Mapping[str, Any]) -> list[Item]:
    """The items of a run that has these (simulation, synthesizer, variant) and this config."""
    if config["preset"] == "leaderboard":
        return [*CHECKS, LEADERBOARD]
    simulations = {name for name, _, _ in arms if name in SIMULATIONS}
    variants = {variant for name, _, variant in arms if name in simulations}
    own = {name for name, method, _ in arms if name not in SIMULATIONS or method not in METHODS}
    items = [*CHECKS, *(OVERVIEW if simulations else ())]
    # The record's tables and functions are the leaderboard's, and not a user's.
    if own and config["preset"] == "record":
        own, items = set(), [*items, LEADERBOARD]
    for number, name in enumerate(sorted(own), 1):
        yours = partial(Item, place="own", group="own", simulation=name)
        shows = f"{name}: coverage and width"
        items.append(yours(f"Figure Y{number}", f"own_{name}", shows, "report.own:figure"))
        items.append(
            yours(f"Table Y{number}", f"own_{name}", f"{name}: every term", "report.own:table")
        )
    for name in (name for name in labels.PAPER_SIMULATIONS if name in simulations):
        items += supplement(name)
    items += [item for item in NOMBO_CHAREST if item.simulation in simulations]
    return items + [item for item in EXPERIMENTS if variants & set(item.variants)]


def disparity(config: Mapping[str, Any]) -> list[Item]:
    """Ganev's items, with a sheet of images a setting. The record holds those of one."""
    drawn = [SHEET_SETTING] if config["preset"] == "record" else config["disparity"]["settings"]
    return [*GANEV] + [
        _ganev(f"Figure B{number}", f"Generated images, {title.lower()}", "sheet", (name,))
        for number, (name, title) in enumerate(labels.SETTINGS.items(), 1)
        if name in drawn
    ]
