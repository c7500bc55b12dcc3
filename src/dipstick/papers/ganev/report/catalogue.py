"""Which tables and figures the study has. Standard library only: Snakemake reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

SETTINGS = {
    "balanced": "Balanced",
    "minority_25": "Minority 25%",
    "minority_10": "Minority 10%",
    "majority_25": "Majority 25%",
    "majority_10": "Majority 10%",
    "mixed_minority": "Mixed minority",
    "mixed_majority": "Mixed majority",
}
ALL = tuple(SETTINGS)
BALANCED, MINORITY, MAJORITY, MIXED, IMBALANCED = ALL[:1], ALL[1:3], ALL[3:5], ALL[5:], ALL[1:]


@dataclass(frozen=True)
class Item:
    label: str
    """Its place in the report: "Table …" or "Figure …"."""
    shows: str
    drawing: str
    """The function that makes it, in `tables` or `figures`."""
    settings: tuple[str, ...] = ALL

    @property
    def kind(self) -> str:
        return self.label.split()[0].lower()

    @property
    def title(self) -> str:
        return f"{self.label}. {self.shows}"

    @property
    def stem(self) -> str:
        return f"{self.kind}s/disparity_{self.label.lower().replace(' ', '_')}"

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The first is the file that the report shows."""
        if self.kind == "table":
            return (".html",)
        return (".png" if self.drawing == "sheet" else ".svg", ".pdf")


ITEMS = (
    Item("Table 1", "Errors by ε, balanced classes", "by_budget", BALANCED),
    Item("Table 2", "Errors by number of teachers, balanced classes", "by_teachers", BALANCED),
    Item("Table 3", "Errors by ε, one minority class", "by_budget", MINORITY),
    Item("Table 4", "Errors by ε, one majority class", "by_budget", MAJORITY),
    Item("Table 5", "Errors by ε, mixed class sizes", "by_budget", MIXED),
    Item("Table 6", "Errors by number of teachers, imbalanced classes", "by_teachers", IMBALANCED),
    Item("Table A", "Every published cell beside ours", "published"),
    Item("Table B", "Methods, guarantees and missing fits", "methods"),
    Item("Figure 1", "Size and recall by class, one minority class", "by_budget", MINORITY),
    Item("Figure 2", "Size and recall by class, one majority class", "by_budget", MAJORITY),
    Item("Figure 3", "Size and recall relative to real, mixed class sizes", "relative", MIXED),
    Item("Figure 4", "Size and recall by number of teachers", "by_teachers", IMBALANCED),
    Item("Figure 5", "Size RMSE and recall TRMSE against ε", "trade_off"),
    Item("Figure 6", "Size and recall by class, balanced classes", "by_budget", BALANCED),
    Item("Figure 7", "Size and recall by number of teachers, balanced", "by_teachers", BALANCED),
    Item("Figure A", "Class size against length of training", "training"),
)
"""Numbers are the paper's, and letters are our additions."""


def items(settings: Sequence[str]) -> list[Item]:
    """Every item, with a sheet of images for each of these settings."""
    sheets = (
        Item(f"Figure B{number}", f"Generated images, {title.lower()}", "sheet", (name,))
        for number, (name, title) in enumerate(SETTINGS.items(), 1)
        if name in settings
    )
    return [*ITEMS, *sheets]
