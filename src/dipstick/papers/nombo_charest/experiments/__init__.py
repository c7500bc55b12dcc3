"""The experiments that go beyond the paper. This file needs only the standard library."""

from collections.abc import Set

from dipstick.papers.nombo_charest.report.catalogue import Item

ABLATIONS = ("public_bounds", "frozen_seeds", "one_fit")
_EXPERIMENTS = (
    ("causes", "Why Tₚ fails: coverage lost to bias and to missed variance", ("default",)),
    ("ablations", "What the bounds, the seeds and separate fits do to Tₚ", ABLATIONS),
    ("copies", "How many copies: coverage and width of Tₚ's intervals against m", ("copies",)),
    ("null_slope", "Type I error for a slope that is truly zero", ("null_slope",)),
    ("real_data", "Real data: the RAND Health Insurance Experiment", ("real_data",)),
    ("subgroup", "Coverage and width for the mean of a shrinking subgroup", ("subgroup",)),
)


def experiments(variants: Set[str]) -> list[Item]:
    """The figures that these variants allow; none without a variant of the experiments."""
    items = [
        Item("figure", name, f"Figure N{number}", shows, section="New findings")
        for number, (name, shows, needs) in enumerate(_EXPERIMENTS, 1)
        if variants & set(needs)
    ]
    return items if any(item.name != "causes" for item in items) else []
