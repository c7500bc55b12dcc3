"""Which tables and figures the report holds, and what each shows.

Standard library only: Snakemake reads this to learn the outputs before any job runs.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.papers.nombo_charest.report import labels

ALL_RULES = tuple(labels.RULES)
TP = ("tp",)


@dataclass(frozen=True)
class Panel:
    """One measure of one estimand, by synthesizer and ε: a block of a table or a plot."""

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
    """A table or a figure. `name` is its file's stem and `label` its place in the report."""

    kind: Literal["table", "figure"]
    name: str
    label: str
    shows: str
    simulation: str = ""
    panels: tuple[Panel, ...] = ()
    densities: str = ""
    """The estimand whose distribution of q̄ is drawn beneath the panels."""
    section: str = "Inference"

    @property
    def description(self) -> str:
        return self.shows + (f", {labels.simulation(self.simulation)}" if self.simulation else "")

    @property
    def title(self) -> str:
        return f"{' '.join(self.label.split())}. {self.description}"

    @property
    def stem(self) -> str:
        return f"{self.kind}s/{self.name}"

    @property
    def files(self) -> tuple[str, ...]:
        """Its paths under inference/; the first is the one that the report shows."""
        suffixes = (".html",) if self.kind == "table" else (".svg", ".pdf")
        return tuple(self.stem + suffix for suffix in suffixes)


def _table(number: int, simulation: str, shows: str, *panels: Panel) -> Item:
    # The padding sorts 2 before 10 in the report's menu.
    return Item("table", f"table_{number}", f"Table {number:2}", shows, simulation, panels)


def _figure(number: int, simulation: str, shows: str, *panels: Panel, densities: str = "") -> Item:
    name, label = f"figure_{number}", f"Figure {number}"
    return Item("figure", name, label, shows, simulation, panels, densities)


def _bias_and_ratio(bias: str, *estimands: str) -> Iterator[Panel]:
    yield from (Panel(estimand, bias) for estimand in estimands)
    yield from (Panel(estimand, "ratio_bias_pct", TP) for estimand in estimands)


def _components(estimand: str) -> tuple[Panel, ...]:
    return Panel(estimand, "ubar"), Panel(estimand, "b_over_m")


def _variances(estimand: str) -> tuple[Panel, ...]:
    return *_components(estimand), Panel(estimand, "variance", TP), Panel(estimand, "mc_variance")


# fmt: off
PAPER = (
    _table(1, "normal", "Bias of the mean of Y₁", Panel("mean_y1", "bias")),
    _table(2, "normal", "Monte Carlo variance of the mean of Y₁",
           Panel("mean_y1", "mc_variance", factor=1000)),
    _table(3, "normal", "Ratio bias for the mean of Y₁",
           Panel("mean_y1", "ratio_bias_pct", ALL_RULES)),
    _table(4, "normal", "Coverage for the mean of Y₁", Panel("mean_y1", "coverage_pct", ALL_RULES)),
    _table(5, "normal", "Relative bias of the slopes",
           Panel("slope_y2", "relative_bias_pct"), Panel("slope_y3", "relative_bias_pct")),
    _table(6, "normal", "Ratio bias for the slope β₂",
           Panel("slope_y2", "ratio_bias_pct", ALL_RULES)),
    _table(7, "skewed", "Bias and ratio bias for the means of Y₂ and Y₃",
           *_bias_and_ratio("bias", "mean_y2", "mean_y3")),
    _table(8, "skewed", "Relative bias and ratio bias for the slopes",
           *_bias_and_ratio("relative_bias_pct", "slope_y2", "slope_y3")),
    _table(9, "binary", "Relative bias of the mean of Y₁", Panel("mean_y1", "relative_bias_pct")),
    _table(10, "binary", "Ratio bias for the mean of Y₁",
           Panel("mean_y1", "ratio_bias_pct", ALL_RULES)),
    _table(11, "binary", "Coverage of Tₚ for the mean of Y₁", Panel("mean_y1", "coverage_pct", TP)),
    _figure(1, "normal", "Components of Tₚ and densities of q̄ for the mean of Y₁",
            *_components("mean_y1"), densities="mean_y1"),
    _figure(2, "normal", "Tₚ, its components and the true variance for the slope β₂",
            *_variances("slope_y2")),
    _figure(3, "skewed", "Components of Tₚ for the means of Y₂ and Y₃",
            *_components("mean_y2"), *_components("mean_y3")),
    _figure(4, "binary", "Components of Tₚ and densities of q̄ for the mean of Y₁",
            *_components("mean_y1"), densities="mean_y1"),
)
# fmt: on

CHECKS = "Inference checks"
OVERVIEW = (
    Item("figure", "coverage", "Overview", "Coverage of Tₚ's 95% intervals against ε"),
    Item("table", "controls", "Check 1", "Coverage of the controls", section=CHECKS),
    Item("table", "comparison", "Check 2", "Every published cell beside ours", section=CHECKS),
    Item("figure", "agreement", "Check 3", "Our values against the published", section=CHECKS),
    Item("table", "synthesizers", "Check 4", "Synthesizers and their guarantees", section=CHECKS),
    Item("table", "missing", "Check 5", "Skipped and failed cells", section=CHECKS),
    Item("table", "variants", "Check 6", "Variants of the paper's set-up", section=CHECKS),
)
"""What draws on every simulation at once."""


def supplement(simulation: str) -> Iterator[Item]:
    """Every measure of every estimand, and the coverage plots."""
    series = f"S{list(labels.SIMULATIONS).index(simulation) + 1}"
    estimands = DESIGNS[simulation].estimands

    def item(
        kind: Literal["table", "figure"],
        number: int,
        name: str,
        shows: str,
        panels: tuple[Panel, ...],
        densities: str = "",
    ) -> Item:
        label = f"{kind.title()} {series}.{number}"
        name, section = f"{simulation}_{name}", "Inference supplement"
        return Item(kind, name, label, shows, simulation, panels, densities, section)

    per_rule = ("ratio_bias_pct", "coverage_pct", "bias_eliminated_coverage_pct", "interval_width")
    rule_free = ("bias", "relative_bias_pct", "mc_variance", "ubar", "b_over_m")
    for number, estimand in enumerate(estimands, 1):
        what = labels.estimand(estimand)
        panels = (
            *(Panel(estimand, measure) for measure in rule_free),
            *(Panel(estimand, measure, ALL_RULES) for measure in per_rule),
            *(Panel(estimand, measure, TP) for measure in labels.LOSSES),
        )
        yield item("table", number, estimand, f"Every measure for the {what}", panels)
        shows = f"Variances and densities of q̄ for the {what}"
        yield item("figure", number, estimand, shows, _variances(estimand), estimand)
    panels = tuple(Panel(estimand, "coverage_pct", TP) for estimand in estimands)
    yield item("figure", len(estimands) + 1, "coverage", "Coverage of Tₚ by estimand", panels)
    panels = tuple(Panel("mean_y1", "coverage_pct", (rule,)) for rule in ALL_RULES)
    yield item("figure", len(estimands) + 2, "rules", "Coverage of the four rules", panels)


def groups(simulations: Collection[str]) -> dict[str, tuple[Item, ...]]:
    """The items for these simulations, grouped into jobs: starting one costs several figures."""
    jobs: dict[str, tuple[Item, ...]] = {"overview": OVERVIEW}
    for simulation in labels.SIMULATIONS:
        if simulation in simulations:
            paper = (item for item in PAPER if item.simulation == simulation)
            jobs[simulation] = (*paper, *supplement(simulation))
    return jobs
