import pandas as pd
import pytest

from dipstick.papers.nombo_charest import comparison
from dipstick.papers.nombo_charest.comparison import REVISED, SUGGESTED_BY, VARIANT
from dipstick.papers.nombo_charest.tables import SAY
from dipstick.papers.report import verdicts
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.verdicts import AGREES, DIFFERS, FEW_REPLICATIONS, NOT_RUN

PUBLISHED = read_table(comparison.PUBLISHED)


@pytest.mark.parametrize(
    ("epsilon", "default", "likely", "explanation"),
    [
        (5, DIFFERS, AGREES, "explained"),
        (5, DIFFERS, DIFFERS, "still differs"),
        (5, DIFFERS, FEW_REPLICATIONS, "undecided"),
        (5, DIFFERS, NOT_RUN, "not tried"),
        (2.5, DIFFERS, AGREES, "suggested the variant"),
        (5, AGREES, AGREES, ""),
    ],
)
def test_only_agreement_in_a_cell_off_the_list_explains(epsilon, default, likely, explanation):
    cell = where(PUBLISHED, table=1, synthesizer="dpgan", epsilon=epsilon)
    variant = cell.assign(mcse=0.1, replications=200, verdict=likely)
    found = verdicts.explain(cell.assign(verdict=default), variant, SUGGESTED_BY)
    assert found.explanation.item() == explanation


@pytest.mark.parametrize(
    ("likely", "error", "moved"),
    [(0, 4, True), (-1, 4, True), (2, 4, False), (-2, 4, False), (0, 10, False), (22, 0, False)],
)
def test_a_wider_interval_alone_does_not_move_a_value(likely, error, moved):
    """Errors of 3 and 4 give the difference an error of 5."""
    cell = {"published": 0, "value": 11.5, "mcse": 3, "likely_value": likely, "likely_mcse": error}
    assert verdicts.moved(pd.DataFrame([cell])).item() == moved


def test_every_entry_of_the_list_names_published_cells():
    for entry in SUGGESTED_BY:
        named = PUBLISHED[PUBLISHED[list(entry)].isin(entry).all(axis=1)]
        assert {column: set(named[column]) for column in entry} == {
            column: set(values) for column, values in entry.items()
        }


def test_the_variant_explains_a_cell_but_never_replaces_the_default(run, cell, words):
    printed = where(PUBLISHED, table=1, synthesizer="dpgan", epsilon=5).value.item()
    cells = run(
        cell("dpgan", 5, 1000, noise=3),
        cell("dpgan", 5, 1000, noise=3, bias=printed, variant=VARIANT),
    ).comparison
    bias = where(cells, table=1, synthesizer="dpgan", epsilon=5).iloc[0]
    assert (bias.verdict, bias.likely_verdict, bias.explanation) == (DIFFERS, AGREES, "explained")
    text = words(SAY.published(pd.DataFrame([bias])))
    assert "All 1 1 0 0 0 0" in text
    assert "In 1 of the 1 explained cells" in text


def test_a_revised_hypothesis_replaces_the_first_in_every_cell_of_its_synthesizer(run, cell):
    printed = where(PUBLISHED, table=1, synthesizer="dpgan").set_index("epsilon").value
    cells = run(
        *(cell("dpgan", e, 1000, noise=3) for e in (5, 8)),
        *(cell("dpgan", e, 1000, noise=3, bias=printed[e], variant=VARIANT) for e in (5, 8)),
        cell("dpgan", 5, 1000, noise=3, variant=REVISED),
    ).comparison
    verdict = where(cells, table=1, synthesizer="dpgan").set_index("epsilon").likely_verdict
    assert (verdict[5], verdict[8]) == (DIFFERS, NOT_RUN)
