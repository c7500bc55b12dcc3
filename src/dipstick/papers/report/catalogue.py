"""The figures and tables of a run. An entry in catalogue.yaml gives one a rule, files and a place.

Snakemake reads this to learn the outputs before any job runs, so it imports no NumPy.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic.dataclasses import dataclass

from dipstick.papers.ganev.jobs import SHEET_SETTING
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import labels
from dipstick.runs.methods import METHODS

ENTRIES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
PLACES = ENTRIES["places"]


class Panel(NamedTuple):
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


@dataclass(frozen=True, config={"extra": "forbid"})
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


def _paper(label: str, simulation: str, shows: str, **keys: Any) -> Item:
    """Panels of Nombo and Charest's measures by synthesizer and ε, as a table or as curves."""
    draw = "nombo_charest." + ("tables:grid" if label.startswith("Table") else "figures:curves")
    keys = {"name": label.lower().replace(" ", "_"), "place": "nombo_charest"} | keys
    shows = f"{shows}, {labels.simulation(simulation)}"
    return Item(label, shows=shows, draw=draw, group=simulation, simulation=simulation, **keys)


def _experiment(label: str, name: str, **keys: Any) -> Item:
    draw = f"nombo_charest.experiments:{name}"
    return Item(label, name, draw=draw, place="beyond", group="experiments", **keys)


def _ganev(label: str, function: str, **keys: Any) -> Item:
    kind, number = label.lower().split()
    name, draw = f"disparity_{kind}_{number}", f"ganev.report.{kind}s:{function}"
    keys = {"place": "ganev", "settings": tuple(labels.SETTINGS)} | keys
    return Item(label, name, draw=draw, group="disparity", study="disparity", **keys)


def _listed(section: str, item: Callable[..., Item] = Item) -> list[Item]:
    return [item(label, **keys) for label, keys in ENTRIES[section].items()]


CHECKS, OVERVIEW = _listed("checks"), _listed("overview")
NOMBO_CHAREST, EXPERIMENTS = _listed("nombo_charest", _paper), _listed("experiments", _experiment)
GANEV = _listed("ganev", _ganev)
(LEADERBOARD,), (EQUIVALENCE,) = _listed("leaderboard"), _listed("equivalence")


def supplement(simulation: str) -> Iterator[Item]:
    """Every measure of every estimand, and the coverage plots."""
    series = f"S{list(labels.PAPER_SIMULATIONS).index(simulation) + 1}"
    estimands = SIMULATIONS[simulation].estimands

    def item(kind: str, number: int, name: str, shows: str, **keys: Any) -> Item:
        keys |= {"name": f"{simulation}_{name}", "place": "supplement"}
        return _paper(f"{kind} {series}.{number}", simulation, shows, **keys)

    for number, name in enumerate(estimands, 1):
        for kind, keys in ENTRIES["supplement"].items():
            shows = keys["shows"].format(labels.estimand(name))
            panels = [Panel(name, *panel) for panel in keys["panels"]]
            densities = name if kind == "Figure" else ""
            yield item(kind, number, name, shows, panels=panels, densities=densities)
    panels = [Panel(name, "coverage_pct", ("tp",)) for name in estimands]
    yield item("Figure", number + 1, "coverage", "Coverage of Tₚ by estimand", panels=panels)
    panels = [Panel("mean_y1", "coverage_pct", (rule,)) for rule in labels.RULES]
    yield item("Figure", number + 2, "rules", "Coverage of the four rules", panels=panels)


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
        yours = partial(Item, name=f"own_{name}", place="own", group="own", simulation=name)
        for kind, shows in ("Figure", "coverage and width"), ("Table", "every term"):
            draw = f"report.terms:{kind.lower()}"
            items.append(yours(f"{kind} Y{number}", shows=f"{name}: {shows}", draw=draw))
    for name in (name for name in labels.PAPER_SIMULATIONS if name in simulations):
        items += supplement(name)
    items += [item for item in NOMBO_CHAREST if item.simulation in simulations]
    return items + [item for item in EXPERIMENTS if variants & set(item.variants)]


def disparity(config: Mapping[str, Any]) -> list[Item]:
    """Ganev's items, with a sheet of images a setting. The record holds those of one."""
    drawn = [SHEET_SETTING] if config["preset"] == "record" else config["disparity"]["settings"]
    return GANEV + [
        _ganev(f"Figure B{n}", "sheet", shows=f"Generated images, {title.lower()}", settings=[name])
        for n, (name, title) in enumerate(labels.SETTINGS.items(), 1)
        if name in drawn
    ]
