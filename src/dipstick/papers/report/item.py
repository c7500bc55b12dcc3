"""What the catalogue says of a figure or a table. Standard library only."""

from dataclasses import dataclass

from dipstick.papers.report import labels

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
