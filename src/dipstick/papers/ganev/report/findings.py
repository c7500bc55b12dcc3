"""The study's section of the report's front page."""

import math

import pandas as pd

from dipstick.papers.ganev.report.catalogue import ALL, SETTINGS
from dipstick.papers.ganev.report.results import Results, budget_label
from dipstick.papers.ganev.report.verdicts import (
    FINDINGS,
    NOT_REPRODUCED,
    PAIRS,
    REPRODUCED,
    Estimate,
    estimate,
    scope,
)
from dipstick.render import page
from dipstick.render.numbers import MISSING, count, significant
from dipstick.synthesizers.image_gans import IMAGE_GANS

TONES: dict[str, page.Tone] = {REPRODUCED: "good", NOT_REPRODUCED: "bad"}


def _cell(found: Estimate, tone: page.Tone = "") -> page.Cell:
    interval = f"{significant(found.low)} to {significant(found.high)}"
    return page.Cell(significant(found.value), "" if math.isnan(found.low) else interval, tone)


def _verdicts(verdicts: pd.DataFrame) -> str:
    rows: list[page.Row] = []
    for number, finding in FINDINGS.items():
        own = verdicts[verdicts.finding == number].groupby("pair", sort=False).verdict.first()
        cells = (page.Cell(verdict, tone=TONES.get(verdict, "muted")) for verdict in own)
        rows.append([f"{number}. {finding}", *cells])
    return page.table(["The paper's finding", *(pair.capitalize() for pair in PAIRS)], rows)


def _evidence(verdicts: pd.DataFrame) -> str:
    rows: list[page.Row | str] = []
    for number, parts in verdicts.groupby("finding"):
        rows.append(f"Finding {number}")
        for (quantity, claim, bound), pairs in parts.groupby(
            ["quantity", "claim", "bound"], sort=False
        ):
            cells = (
                _cell(Estimate(p.value, p.low, p.high), TONES.get(p.part_verdict, ""))
                for p in pairs.itertuples()
            )
            rows.append([quantity, f"{claim} {bound:g}", *cells])
    return page.table(["Quantity", "Claim", *(pair.capitalize() for pair in PAIRS)], rows)


def fullest_settings(models: pd.DataFrame) -> list[str]:
    """The settings that have a model for the most pairs of method and budget, the same in each."""
    fitted = models.dropna(subset="recall_trmse").groupby("setting", sort=False)
    cells = {name: set(zip(own.model, own.epsilon, strict=True)) for name, own in fitted}
    fullest = max(cells.values(), key=len, default=None)
    return [name for name, own in cells.items() if own == fullest]


def _recall_errors(results: Results) -> str:
    models, epsilons = results.main(results.models), results.epsilons[::-1]
    settings = fullest_settings(models)
    models = models[models.setting.isin(settings)]
    rows: list[page.Row] = []
    for model, own in models.groupby("model", sort=False):
        cells = [_cell(estimate("recall_trmse", own[own.epsilon == e])) for e in epsilons]
        share = (own.spent_epsilon / own.epsilon)[own.epsilon < math.inf].dropna()
        spent = " to ".join(dict.fromkeys(f"{s:.0%}" for s in (share.min(), share.max())))
        shown = MISSING if share.empty else spent if IMAGE_GANS[model].private else "no guarantee"
        rows.append([IMAGE_GANS[model].label, *cells, shown])
    caption = (
        f"Recall TRMSE, averaged over: {', '.join(SETTINGS[s] for s in settings) or 'no setting'}. "
        "On MNIST, guessing at random gives about 0.8. Without privacy, the private PATE-GAN is "
        "its own noiseless control."
    )
    return page.table(
        ["Method", *map(budget_label, epsilons), "Share of ε spent"], rows, 1, caption
    )


def _outvoted(results: Results) -> str:
    """Whether the private PATE-GAN's shards decide finding 3 before any noise is added."""
    cell = "model == 'pategan_private' and setting == 'minority_10'"
    rows = results.main(results.classes).query(cell)
    rows = rows[rows["class"] == results.config["focus"]]
    if rows.empty:
        return ""
    teachers, images = rows.teachers.iloc[0], rows.real_size.iloc[0]
    lacking = (1 - 1 / teachers) ** images
    if lacking < 0.5:
        return ""
    return (
        f"The private PATE-GAN's {teachers:,} teachers share {count(images, 'image')} of the class "
        f"cut to 10%, so about {lacking:.0%} of them see none. If it loses that class (finding 3), "
        "the number of teachers is cause enough, with or without noise."
    )


def findings(results: Results, verdicts: pd.DataFrame, headline: bytes) -> str:
    blocks: list[str] = [
        page.paragraph(
            "Ganev (2021) trained two private GANs on imbalanced MNIST, and compared the classes "
            "of their synthetic data with the real ones, by size and by a classifier's recall."
        ),
        page.paragraph(
            "The paper does not say which code it ran. Our hypothesis is an early PATE-GAN that is "
            "not differentially private, and a DP-WGAN that leaves much of its budget unspent: the "
            "likely originals. Under real privacy both methods have a guarantee and spend all of "
            "ε. That PATE-GAN has far smaller models than DP-WGAN and was tuned for this task, so "
            "a gap between them is not due to PATE and DP-SGD alone.",
            lead="Two pairs of methods.",
        ),
    ]
    if results.caveat:
        blocks.append(page.warning(results.caveat))
    blocks += [
        _verdicts(verdicts),
        page.paragraph(f"{scope(results.main(results.models))} {_outvoted(results)}"),
        page.folded("The evidence for each verdict", _evidence(verdicts)),
        _recall_errors(results),
        page.note(
            "Beneath an estimate is its 95% interval from the spread over models, which needs two "
            "a cell. A finding is reproduced if every interval lies on the side that it claims, "
            "and not reproduced if one lies on the other. A difference uses only the cells that "
            f"both of its sides have. {results.basis(ALL)}"
        ),
        page.image(headline, "Size RMSE and recall TRMSE against ε, by setting and method"),
    ]
    return page.page("Which hurts small classes more, DP-SGD or PATE?", *blocks)
