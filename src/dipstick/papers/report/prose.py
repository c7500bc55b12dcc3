"""The templates that put results into words and tables, and the names that all of them know."""

from typing import Any

from dipstick.experiment.measures import binomial
from dipstick.papers.report import labels, verdicts
from dipstick.papers.report.claims import TALLY, tally_row
from dipstick.papers.report.exhibits import arm, by_synthesizer, entry, percent
from dipstick.papers.report.frames import extreme, how_many, where
from dipstick.render import page
from dipstick.render.numbers import budget, count, listing, number, significant, span
from dipstick.runs.methods import METHODS

FUNCTIONS = (arm, by_synthesizer, entry, percent, extreme, how_many, where, tally_row)
NUMBERS = (binomial, budget, count, listing, number, significant, span)
NAMES = {function.__name__: function for function in (*FUNCTIONS, *NUMBERS)}
SHARED = {"labels": labels, "verdicts": verdicts, "METHODS": METHODS, "TALLY": TALLY}


def fill(name: str, /, **context: object) -> Any:
    """A template of dipstick.papers. `str` gives its text, and its macros are attributes."""
    return page.macros(f"papers/{name}", **NAMES, **SHARED, **context)
