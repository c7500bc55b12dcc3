"""The audit's result, as a table and as a page of the report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dipstick.papers.audit import CLAIM, COPIES, MAGNIFIER, SCORES, SUBJECTS
from dipstick.papers.audit.bounds import SEARCH_SHARE, audit
from dipstick.render import canvas, page, plots
from dipstick.render.numbers import number
from dipstick.render.style import series


def tabulate(scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    rows = []
    for name, (without, with_row) in scores.items():
        evidence = audit(without, with_row, CLAIM.delta)
        rows.append(
            {
                "subject": name,
                "private": SUBJECTS[name].private,
                "claimed_epsilon": CLAIM.epsilon,
                "claimed_delta": CLAIM.delta,
                "epsilon_lower_bound": evidence.epsilon,
                "refuted": evidence.epsilon > CLAIM.epsilon,
                "score": SCORES[evidence.score],
                "hits": evidence.hits,
                "false_hits": evidence.false_hits,
                "trials": evidence.trials,
            }
        )
    return pd.DataFrame(rows)


def _figure(table: pd.DataFrame) -> bytes:
    note = "Each bound holds with 95% confidence. Its ceiling is set by the number of trials."
    with canvas.canvas("How much privacy loss the audit demonstrates", note, 2.8) as figure:
        ax = figure.subplots()
        for position, (refuted, label) in enumerate([(False, "Passes"), (True, "Refuted")]):
            bounds = table.epsilon_lower_bound[table.refuted == refuted]
            plots.intervals(ax, series(position), label, bounds.index, bounds, 0 * bounds, bounds)
        plots.reference(ax, CLAIM.epsilon, "Claimed ε", vertical=True)
        plots.category_axis(ax, [SUBJECTS[name].label for name in table.subject])
        ax.set_xlabel("Lower bound on ε")
    return canvas.svg(figure)


def render(table: pd.DataFrame) -> str:
    private, broken = table[table.private], table[~table.private]
    rows: list[page.Row] = [
        [
            SUBJECTS[row.subject].label,
            page.Entry("refuted", tone="bad") if row.refuted else page.Entry("passes", tone="good"),
            row.score,
            number(row.epsilon_lower_bound),
            *(f"{count:,}" for count in (row.hits, row.false_hits, row.trials)),
        ]
        for row in table.itertuples()
    ]
    return page.page(
        "Do the guarantees survive an attack?",
        page.paragraph(
            f"{(~private.refuted).sum()} of {len(private)} private methods pass, and the audit "
            f"refutes {broken.refuted.sum()} of the {len(broken)} that are known to leak. A pass "
            "is no proof: it shows only that these attacks found nothing.",
            lead="Finding.",
        ),
        page.paragraph(
            f"Each subject makes {COPIES} copies under a total ε = {CLAIM.epsilon:g} and δ = "
            f"{CLAIM.delta:g}, from one small table with and without an extreme row. Four "
            "scores read the copies: how far their moments lean towards that row (pull), their "
            "largest value (reach), the share of rows equal to it (echo), and how far their "
            "moments lie from the table's (drift). Two read a weighted table: its pull (tilt), and "
            "that pull's variance over the replicates (doubt). The first "
            f"{SEARCH_SHARE:.0%} of the trials choose a score and a threshold. The rest count how "
            "often each table passes it, and Clopper-Pearson limits on the two rates bound ε from "
            "below. δ is large so that the telling events are common enough to count. Tailored is "
            f"told the analysis {MAGNIFIER}, which magnifies the extreme row. In two subjects, "
            "that row is repeated as one person's, and the claim is for a person.",
            lead="Method.",
        ),
        page.image(_figure(table), "Lower bounds on ε beside the claimed ε"),
        page.table(
            ["Subject", "Claim", "Score", "ε at least", "Hits", "False hits", "Trials a table"],
            rows,
            labels=3,
        ),
    )
