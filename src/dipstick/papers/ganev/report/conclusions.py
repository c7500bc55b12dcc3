"""The paper's four conclusions as inequalities, judged by the spread over models."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from dipstick.experiment.measures import student
from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report.results import CELL, DisparityResults
from dipstick.papers.report.claims import (
    Range,
    Reproduction,
    WeighedTest,
    outlook,
    quoted,
    runs_to_decide,
    tabulate,
)
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.labels import SETTINGS
from dipstick.papers.report.verdicts import (
    EXPLAINED,
    FEW_MODELS,
    NOT_REPRODUCED,
    NOT_RUN,
    REPRODUCED,
    UNDECIDED,
)
from dipstick.render.numbers import budget

CONCLUSIONS = {
    1: "PATE-GAN distorts sizes and recall less than DP-WGAN, even at a tight budget.",
    2: "DP-WGAN evens the classes out, while PATE-GAN increases their imbalance.",
    3: "PATE-GAN loses a class cut to 10%, and DP-WGAN does not.",
    4: "A little privacy helps PATE-GAN, while any harms DP-WGAN.",
}
PAIRS = {
    "likely originals": ("dpwgan", "pategan_2018"),
    "real privacy": ("dpwgan_calibrated", "pategan_private"),
}
LOST = 0.1
"""A class is lost if less than this share of its real size is generated."""


@dataclass(frozen=True)
class MeanEffect:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    models: int = 0
    """In the cell that has fewest."""


def _matched(plus: pd.DataFrame, minus: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows in the settings that both sides have, and between methods, at the same budgets."""
    key = ["setting"] if set(plus.model) == set(minus.model) else ["setting", "epsilon"]
    shared = plus[key].merge(minus[key].drop_duplicates()).drop_duplicates()
    return plus.merge(shared), minus.merge(shared)


def average(
    measure: str,
    plus: pd.DataFrame,
    minus: pd.DataFrame | None = None,
    *,
    step: float = 0,
    planned: int = 0,
) -> MeanEffect:
    """The average of `plus`'s cell means, less that of `minus`'s, with a 95% interval.

    The sides are two methods, or two budgets of one method. A cell without a model is left out,
    and so is its counterpart: otherwise a difference of settings would pass for one of the sides.
    Cells are independent; the degrees of freedom are Welch and Satterthwaite's.

    A measure that counts images, each worth `step`, varies at least as a Poisson count of one or
    more does. Otherwise models that all agree give no interval. With `planned`, the interval is the
    one that so many models a cell would give.
    """
    plus = plus.dropna(subset=measure)
    if minus is not None:
        plus, minus = _matched(plus, minus.dropna(subset=measure))
    sides = [(1, plus)] if minus is None else [(1, plus), (-1, minus)]
    if any(rows.empty for _, rows in sides):
        return MeanEffect()
    described = [
        (s, rows.groupby(CELL)[measure].agg(["mean", "var", "count"])) for s, rows in sides
    ]
    cells = pd.concat(own.assign(weight=sign / len(own)) for sign, own in described)
    value, fewest = (cells.weight * cells["mean"]).sum(), int(cells["count"].min())
    if fewest < 2:
        return MeanEffect(value, models=fewest)
    variance = cells["var"].clip(lower=step * cells["mean"].clip(lower=step))
    counts = cells["count"].clip(lower=planned)
    parts = cells.weight**2 * variance / counts
    if not parts.any():
        return MeanEffect(value, models=fewest)
    freedom = parts.sum() ** 2 / (parts**2 / (counts - 1)).sum()
    low, high = student(value, math.sqrt(parts.sum()), freedom + 1)
    return MeanEffect(value, float(low), float(high), fewest)


def judge_side(found: MeanEffect, claim: str, bound: float) -> str:
    """Whether the interval lies on the side of `bound` that is claimed, ">" or "<"."""
    if not found.models:
        return NOT_RUN
    if found.low > bound or found.high < bound:
        return REPRODUCED if (found.low > bound) == (claim == ">") else NOT_REPRODUCED
    return FEW_MODELS


def _weigh(estimate: Callable[..., MeanEffect], claim: str, bound: float) -> dict[str, Any]:
    """The estimate, its verdict and, if it has none yet, the models a cell that would give one."""
    found, needed = estimate(), 0.0
    verdict = judge_side(found, claim, bound)
    if math.isnan(found.low):
        needed = math.nan
    elif verdict == FEW_MODELS:
        needed = runs_to_decide(
            lambda n: judge_side(estimate(planned=n), claim, bound) != FEW_MODELS, found.models
        )
    return asdict(found) | {"needed": needed, "part_verdict": verdict}


def overall(verdicts: Iterable[str]) -> str:
    """A finding falls with any of its parts, and stands only with all."""
    return min(verdicts, key=[NOT_REPRODUCED, NOT_RUN, FEW_MODELS, REPRODUCED].index)


def _parts(sgd: pd.DataFrame, pate: pd.DataFrame, budgets: list[float]) -> Iterator[tuple]:
    """Finding, quantity, claim, bound, then the measure and the rows that estimate it."""
    tight, loose = budgets[0], budgets[-1]

    def at(rows: pd.DataFrame, *epsilons: float) -> pd.DataFrame:
        return rows[rows.epsilon.isin(epsilons)]

    gap = "DP-WGAN − PATE-GAN"
    private = at(sgd, *budgets), at(pate, *budgets)
    yield 1, f"Size RMSE, {gap}", ">", 0, "size_rmse", *private
    yield 1, f"Recall TRMSE, {gap}", ">", 0, "recall_trmse", *private
    tightest = at(sgd, tight), at(pate, tight)
    yield 1, f"Recall TRMSE at the least ε, {gap}", ">", 0, "recall_trmse", *tightest

    slope = "Slope of synthetic on real sizes"
    sgd_slopes, pate_slopes = (rows[rows.setting != "balanced"] for rows in private)
    yield 2, f"{slope}, DP-WGAN", "<", 1, "size_slope", sgd_slopes
    yield 2, f"{slope}, PATE-GAN", ">", 1, "size_slope", pate_slopes

    kept = "Minority's size over its real size"
    # The paper's PATE-GAN loses the class even without privacy. DP-WGAN is to keep it with privacy,
    # which an average that took in the other models could not show.
    sgd_cut, pate_cut = (rows[rows.setting == "minority_10"] for rows in (private[0], pate))
    yield 3, f"{kept}, PATE-GAN", "<", LOST, "focus_kept", pate_cut
    yield 3, f"{kept}, DP-WGAN", ">", LOST, "focus_kept", sgd_cut

    change = "at the largest ε − without privacy"
    for quantity, claim, measure, rows in (
        ("PATE-GAN's size RMSE", "<", "size_rmse", pate),
        ("PATE-GAN's recall TRMSE", "<", "recall_trmse", pate),
        ("DP-WGAN's recall TRMSE", ">", "recall_trmse", sgd),
    ):
        yield 4, f"{quantity} {change}", claim, 0, measure, at(rows, loose), at(rows, math.inf)


def verdicts(models: pd.DataFrame, image: float = 0) -> pd.DataFrame:
    """A row for each part of a conclusion and each pair of methods. `models` excludes the sweep.

    `image` is what one generated image adds to a model's share of the class cut to 10%.
    """
    rows = []
    # Where a method lacks the least or the largest budget, no other budget stands in for it.
    budgets = sorted(set(models.epsilon) - {math.inf}) or [math.nan]
    for pair, methods in PAIRS.items():
        sgd, pate = (models[models.model == method] for method in methods)
        for finding, quantity, claim, bound, measure, *sides in _parts(sgd, pate, budgets):
            step = image if measure == "focus_kept" else 0
            weighed = _weigh(partial(average, measure, *sides, step=step), claim, bound)
            part = {"quantity": quantity, "claim": claim, "bound": bound, **weighed}
            rows.append({"finding": finding, "pair": pair, **part})
    table = pd.DataFrame(rows)
    return table.assign(verdict=table.groupby(["finding", "pair"]).part_verdict.transform(overall))


def scope(models: pd.DataFrame) -> str:
    """The settings and budgets behind each pair's verdicts. `models` excludes the sweep."""
    sentences = []
    for pair, methods in PAIRS.items():
        own = models[models.model.isin(methods)].dropna(subset="recall_trmse")
        # Without privacy the DP-WGANs share their models, so those alone do not count.
        ran = set(own.setting[own.epsilon < math.inf])
        settings = [title for name, title in SETTINGS.items() if name in ran]
        text = f"{pair.capitalize()}: {len(settings)} of the paper's {len(SETTINGS)} settings"
        if 0 < len(settings) < len(SETTINGS):
            text += f" ({', '.join(settings)})"
        if settings:
            cells = own.loc[own.setting.isin(ran), ["setting", "epsilon"]].drop_duplicates()
            budgets = sorted(set(cells.epsilon))
            text += f", at ε = {', '.join(map(budget, budgets))}"
            if len(cells) < (grid := len(ran) * len(budgets)):
                text += f", in {len(cells)} of those {grid} cells"
        sentences.append(f"{text}.")
    return " ".join(sentences)


ORIGINALS, PRIVATE = PAIRS
UNIT = "models a cell"
UNLIKE = "This run does not use the paper's data."
SHOWN_IN = {1: "5", 2: "3", 3: "1", 4: "5"}
"""The figure that shows each conclusion."""
NAME, TOPIC = "Ganev (2021)", "what private GANs do to the small classes of MNIST"
BASIS = (
    "Ganev names no code, so the verdicts are for the likely originals, whose PATE-GAN is not "
    "private; under real privacy both GANs have a guarantee and spend all of ε. A test passes or "
    "fails by the side on which our 95% interval over models lies. The paper's figure averages "
    "its tables over the same cells; it tabulates no class sizes. A class's size is taken to vary "
    "between models at least as a Poisson count does, so its interval never has zero width."
)


def judge(results: DisparityResults) -> pd.DataFrame:
    parts, cells = results.verdicts, _likely_cells(results)
    ran = cells[(cells.models > 0) & ~cells.table.isin(comparison.SWEEP_TABLES)]
    ours = where(parts, pair=ORIGINALS).merge(_published(ran), "left", ["finding", "quantity"])
    if not results.has_paper_data:
        unknown = dict.fromkeys(["value", "low", "high"], math.nan)
        ours = ours.assign(**unknown, models=0, needed=0, part_verdict=UNDECIDED)
    claims = []
    for number, text in CONCLUSIONS.items():
        evidence = [_evidence(part) for part in where(ours, finding=number).itertuples()]
        aside = UNLIKE
        if results.has_paper_data:
            private = where(parts, finding=number, pair=PRIVATE)
            evidence = [_beside(test, where(private, quantity=test.figure)) for test in evidence]
            aside = _under_privacy(private)
        claims.append(tabulate(NAME, text, evidence, UNIT, aside))
    return pd.concat(claims)


def reproduction(results: DisparityResults) -> Reproduction:
    basis = f"{BASIS} {scope(results.main(results.models))} {results.basis()} {results.caveat}"
    tests, cells = read_table(results.folder / "claims.csv"), _likely_cells(results)
    published = len(comparison.read_published())
    explained = int((cells.explanation == EXPLAINED).sum())
    return Reproduction(NAME, TOPIC, tests, basis.strip(), published, cells.verdict, explained)


def _under_privacy(parts: pd.DataFrame) -> str:
    verdict = _outcome(parts.verdict.iloc[0])
    tests = [_evidence(part) for part in parts.assign(published=math.nan).itertuples()]
    more = f" {outlook(tests, UNIT)}" if verdict == UNDECIDED else ""
    return f"Under real privacy: {verdict}.{more}"


def _beside(test: WeighedTest, private: pd.DataFrame) -> WeighedTest:
    """With the same figure under real privacy, if that has an interval."""
    if private.low.isna().all():
        return test
    part = private.iloc[0]
    found = quoted(part.value, part.low, part.high, part.models, "model")
    return replace(test, explanation=f"The private GANs give {found}.")


def _likely_cells(results: DisparityResults) -> pd.DataFrame:
    return results.comparison[results.comparison.model.isin(PAIRS[ORIGINALS])]


def _published(ran: pd.DataFrame) -> pd.DataFrame:
    """Each quantity, computed as ours is, from the published values of the cells that we ran."""
    measures = ["size_rmse", "recall_trmse", "size_slope", "focus_kept"]
    wide = ran.pivot(index=CELL, columns="measure", values="published").reindex(columns=measures)
    theirs = where(verdicts(wide.reset_index()), pair=ORIGINALS)
    return theirs[["finding", "quantity", "value"]].rename(columns={"value": "published"})


def _evidence(part: Any) -> WeighedTest:
    test = Range(low=part.bound) if part.claim == ">" else Range(high=part.bound)
    ours = part.value, part.low, part.high, part.models
    item = f"disparity_figure_{SHOWN_IN[part.finding]}"
    found = WeighedTest(
        part.quantity, test, part.published, *ours, _outcome(part.part_verdict), item
    )
    return replace(found, needed=part.needed, doubtful=test.fails(part.value, part.value))


def _outcome(verdict: str) -> str:
    return verdict if verdict in (REPRODUCED, NOT_REPRODUCED) else UNDECIDED
