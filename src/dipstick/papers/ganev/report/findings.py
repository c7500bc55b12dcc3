"""What the study of class sizes finds, as tables and sentences for the article."""

import math
from statistics import NormalDist
from typing import Any

import pandas as pd

from dipstick.papers.ganev.report.conclusions import CONCLUSIONS, PAIRS, average
from dipstick.papers.ganev.report.results import DisparityResults, budget_label
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import where
from dipstick.papers.report.labels import SETTINGS
from dipstick.render import page
from dipstick.render.numbers import MISSING, budget, count, listing, significant
from dipstick.runs.methods import METHODS

WITH_PAIR = (
    "With our versions of the code that Ganev probably used, whose PATE-GAN is not private",
    "When both GANs are private and spend all of ε",
)


def interval(found: Any) -> page.Entry:
    interval = f"{significant(found.low)} to {significant(found.high)}"
    return page.Entry(significant(found.value), "" if math.isnan(found.low) else interval)


def answer(results: DisparityResults) -> str:
    """Which GAN of each pair has the smaller error in recall, over the finite budgets."""
    sentences = []
    parts = where(results.verdicts, quantity="Recall TRMSE, DP-WGAN − PATE-GAN")
    for part, pair in zip(parts.itertuples(), WITH_PAIR, strict=True):
        if part.models:
            found = interval(part)
            ahead = {v.REPRODUCED: "PATE-GAN", v.NOT_REPRODUCED: "DP-WGAN"}.get(part.part_verdict)
            sentences.append(
                f"{pair}, {f'{ahead} does better' if ahead else 'the models are too few to tell'}. "
                f"DP-WGAN's error minus PATE-GAN's is {found.text} "
                f"({found.detail or 'no interval'}; {count(part.models, 'model')} a cell)."
            )
    return " ".join(sentences) or "This run has no pair of methods to compare."


def hurt(results: DisparityResults) -> str:
    """What each method leaves of the recall of the class cut to 10%."""
    cut = where(results.main(results.models), setting="minority_10").dropna(subset="focus_recall")
    if cut.empty:
        return page.paragraph("This run cuts no class to 10%.")
    real, epsilons = (cut.focus_recall + cut.focus_loss).mean(), results.epsilons[::-1]
    rows: list[page.Row] = [
        [METHODS[model].label]
        + [interval(average("focus_recall", where(own, epsilon=e))) for e in epsilons]
        for model, own in cut.groupby("model", sort=False)
    ]
    caption = f"Recall of the class cut to 10%. The real images give {real:.2f}."
    return page.table(["Method", *map(budget_label, epsilons)], rows, 1, caption)


def one_model(results: DisparityResults) -> str:
    """The budgets at which the 2018 PATE-GAN's noise flips under one label in a thousand."""
    scale = results.config["pategan_2018"]["noise_scale"]
    alike = [e for e in results.epsilons if NormalDist().cdf(-0.5 * e / scale) < 1e-3]
    if len(alike) < 2 or "pategan_2018" not in results.methods:
        return ""
    return (
        f"At ε = {listing(map(budget, alike))}, the 2018 PATE-GAN's noise flips fewer than one "
        "real or fake label in a thousand, so these are nearly one model."
    )


def both_pairs(results: DisparityResults) -> str:
    """Every test, for the likely originals and under real privacy."""
    entries = []
    for part in results.verdicts.itertuples():
        found, tone = interval(part), v.shown(part.part_verdict).tone
        entry = page.Entry(found.text, f"{found.detail}\n{part.part_verdict}".strip(), tone)
        test = f"{part.quantity} {part.claim} {part.bound:g}"
        entries.append((CONCLUSIONS[part.finding], (test,), part.pair, entry))
    return page.grid(["Test"], {pair: pair.capitalize() for pair in PAIRS}, entries)


def fullest_settings(models: pd.DataFrame) -> list[str]:
    """The settings that have a model for the most pairs of method and budget, the same in each."""
    fitted = models.dropna(subset="recall_trmse").groupby("setting", sort=False)
    cells = {name: set(zip(own.model, own.epsilon, strict=True)) for name, own in fitted}
    fullest = max(cells.values(), key=len, default=None)
    return [name for name, own in cells.items() if own == fullest]


def recall_errors(results: DisparityResults) -> str:
    models, epsilons = results.main(results.models), results.epsilons[::-1]
    settings = fullest_settings(models)
    rows: list[page.Row] = []
    for model, own in models[models.setting.isin(settings)].groupby("model", sort=False):
        cells = [interval(average("recall_trmse", own[own.epsilon == e])) for e in epsilons]
        share = (own.spent_epsilon / own.epsilon)[own.epsilon < math.inf].dropna()
        spent = " to ".join(dict.fromkeys(f"{s:.0%}" for s in (share.min(), share.max())))
        shown = MISSING if share.empty else spent if METHODS[model].private else "no guarantee"
        rows.append([METHODS[model].label, *cells, shown])
    caption = f"Recall TRMSE, averaged over: {listing(map(SETTINGS.__getitem__, settings))}."
    header = ["Method", *map(budget_label, epsilons), "Share of ε spent"]
    return page.table(header, rows, 1, caption)


def outvoted(results: DisparityResults) -> str:
    """Whether the private PATE-GAN's shards decide the third conclusion before any noise does."""
    cell = {"model": "pategan_private", "setting": "minority_10", "class": results.config["focus"]}
    for row in where(results.main(results.classes), **cell).head(1).itertuples():
        if (lacking := (1 - 1 / row.teachers) ** row.real_size) >= 0.5:
            return (
                f"The private PATE-GAN's {row.teachers:,} teachers share "
                f"{count(row.real_size, 'image')} of the class cut to 10%, so about {lacking:.0%} "
                "of them see none. If it loses that class, the number of teachers is cause enough, "
                "with or without noise."
            )
    return ""
