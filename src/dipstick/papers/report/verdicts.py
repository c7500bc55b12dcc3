"""The words of every verdict, the Monte Carlo intervals that decide those on a measure, and which
of the cells that differ from a paper's are explained."""

import numpy as np
import pandas as pd
from scipy import special

from dipstick.checks.verdicts import covers, undercovers
from dipstick.experiment import measures
from dipstick.papers.report import labels
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import controls
from dipstick.render.page import Entry, Tone
from dipstick.runs.blocks import CELL

# A published cell. The paper's own unit of repetition is named when it is undecided.
AGREES, DIFFERS, NOT_RUN, OTHER_DATA = "agrees", "differs", "not run", "other data"
FEW_REPLICATIONS, FEW_MODELS = "too few replications", "not enough models"
# A conclusion, or one of its tests.
REPRODUCED, EXPLAINED, NOT_REPRODUCED = "reproduced", "explained", "not reproduced"
UNDECIDED = "not enough replications"
# The coverage of a synthesizer or of a control, and an estimated variance.
COVERS, UNDERCOVERS, FAILS = "covers", "undercovers", "fails"
# A term with too few intervals for its coverage to speak for it.
FITS_FAIL, NO_INTERVAL, SKIPPED = "fits fail", "no interval", "skipped"
UNDERSTATED, OVERSTATED = "understated", "overstated"
MET, MISSED = "met", "missed"

TONES: dict[str, Tone] = {
    **dict.fromkeys([AGREES, REPRODUCED, COVERS, MET], "good"),
    **dict.fromkeys([DIFFERS, NOT_REPRODUCED, UNDERCOVERS, FAILS, MISSED], "bad"),
    **dict.fromkeys([FITS_FAIL, NO_INTERVAL], "bad"),
    EXPLAINED: "warn",
}
# A cell that differs, by its verdict under the variant `likely_authors`, unless it suggested that.
UNDER_VARIANT = {
    AGREES: EXPLAINED,
    DIFFERS: "still differs",
    **dict.fromkeys([FEW_REPLICATIONS, FEW_MODELS], "undecided"),
    NOT_RUN: "not tried",
}
SUGGESTED = "suggested the variant"
TALLY = ["Published", "Covered", "Agree", "Differ", "Undecided"]
SIGNS = {AGREES: " ✓", DIFFERS: " ✗", FEW_REPLICATIONS: " ?", FEW_MODELS: " ?"}
DIFFERENCE_LEVEL = 0.997
"""Three standard errors: about 3 of 1,080 equal cells would differ by chance."""
EQUIVALENCE_LEVEL = 0.90
"""Two one-sided tests at 5%."""
ROUNDING = 1e-12
"""A standard error below this share of its value is the arithmetic's, and not the replications'."""
FALSE_ALARM = 0.01
"""The chance that any cell of a sound control fails."""


def shown(verdict: str) -> Entry:
    return Entry(verdict, tone=TONES.get(verdict, "muted"))


def beside(ours: Entry, published: str, verdict: str, hint: str = "") -> Entry:
    """Our entry, with the published value and the verdict beneath it."""
    detail = f"{ours.detail}\npaper {published}{SIGNS.get(verdict, '')}".strip()
    return Entry(ours.text, detail, TONES.get(verdict, ours.tone), hint or ours.hint)


def tally_row(name: str, published: int, verdicts: pd.Series) -> list[str]:
    """The counts that TALLY names."""
    kinds = [AGREES], [DIFFERS], [FEW_REPLICATIONS, FEW_MODELS]
    counts = [verdicts.isin(kind).sum() for kind in kinds]
    return [name, *(f"{n:,}" for n in (published, sum(counts), *counts))]


def listed(cells: pd.DataFrame, entries: list[dict]) -> np.ndarray:
    """Whether each cell has one of the given values in every column of some entry."""
    return np.any([cells[list(entry)].isin(entry).all(axis=1) for entry in entries], axis=0)


def explain(cells: pd.DataFrame, likely: pd.DataFrame, suggested_by: list[dict]) -> pd.DataFrame:
    """Add the variant's results, `likely`, to the same cells as judged under our defaults."""
    suggested = listed(cells, suggested_by)
    outcome = likely.verdict.map(UNDER_VARIANT).mask(suggested, SUGGESTED)
    return cells.join(likely.add_prefix("likely_")).assign(
        suggested=suggested, explanation=outcome.where(cells.verdict == DIFFERS, "")
    )


def moved(cells: pd.DataFrame) -> pd.Series:
    """Whether the variant brings a value nearer to the paper's, by over two standard errors.

    A cell can also come to agree because the variant's interval is wider than ours.
    """
    gain = (cells.value - cells.published).abs() - (cells.likely_value - cells.published).abs()
    return gain > 2 * np.hypot(cells.mcse, cells.likely_mcse)


def limits(rows: pd.DataFrame, level: float = 0.95) -> measures.Limits:
    """The Monte Carlo interval of each row, in the form that suits its measure.

    Replications that all agree show no spread, so they give no interval, unless it is exact.
    """
    mcse = rows.mcse.where(rows.mcse > ROUNDING * rows.value.abs())
    scale = rows.measure.map({name: m.scale for name, m in labels.MEASURES.items()}).to_numpy()
    shares = measures.binomial(rows.value, rows.replications, level)
    positive = measures.logarithmic(rows.value, mcse, rows.replications, level)
    signed = measures.student(rows.value, mcse, rows.replications, level)
    low, high = np.select([scale == "share", scale == "positive"], [shares, positive], signed)
    return low, high


def shortfall(rows: pd.DataFrame, total: float, measure: str) -> pd.DataFrame:
    """What each value lacks of `total`, as a measure of its own."""
    flipped = {"value": total - rows.value, "low": total - rows.high, "high": total - rows.low}
    return rows.assign(measure=measure, **flipped)


def coverage_verdicts(rows: pd.DataFrame) -> np.ndarray:
    found = (test(rows.value / 100, rows.replications) for test in (undercovers, covers))
    return np.select([*found], [UNDERCOVERS, COVERS], FEW_REPLICATIONS)


def judge(summary: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """The summary with 95% limits, two derived measures, and a verdict where a measure has one."""
    rows = summary.astype({"value": float, "mcse": float})
    rows["low"], rows["high"] = limits(rows)
    # When no replication, or every one, is lost to bias, the standard error is zero.
    alike = where(rows, measure="coverage_lost_to_bias_pct", mcse=0)
    unseen = measures.binomial(0, alike.replications)[1]
    rows.loc[alike.index, "low"] = alike.value - unseen
    rows.loc[alike.index, "high"] = np.minimum(alike.value + unseen, 100)
    centred = where(rows, measure="bias_eliminated_coverage_pct")
    lost = shortfall(centred, labels.NOMINAL, "coverage_lost_to_variance_pct")
    rows = pd.concat([rows, lost, _relative_widths(rows)], ignore_index=True)

    own = rows[CELL].merge(cells[[*CELL, "rule"]].drop_duplicates(CELL), "left").rule
    rows["judged"] = (rows.rule == "") | (rows.rule == own)
    ratio = (rows.measure == "ratio_bias_pct") & (rows.replications >= labels.FEW)
    low, high = limits(rows, DIFFERENCE_LEVEL)
    rows["verdict"] = np.select(
        [rows.measure.str.endswith("coverage_pct"), ratio & (high < 100), ratio & (low > 100)],
        [coverage_verdicts(rows), UNDERSTATED, OVERSTATED],
        "",
    )
    # A control is also wrong if it covers too often.
    checked = controls(where(rows, measure="coverage_pct", judged=True))
    low, high = limits(checked, 1 - FALSE_ALARM / max(len(checked), 1))
    rows.loc[checked.index, "verdict"] = np.select(
        [(low > labels.NOMINAL) | (high < labels.NOMINAL), checked.verdict == COVERS],
        [FAILS, COVERS],
        FEW_REPLICATIONS,
    )
    return rows


def _relative_widths(rows: pd.DataFrame) -> pd.DataFrame:
    """Each mean width over that of a normal interval with the original samples' mean variance."""
    variances = where(rows, measure="u_obs").set_index([*CELL, "estimand"]).value.rename("u")
    widths = where(rows, measure="interval_width").join(variances, on=[*CELL, "estimand"])
    usual = 2 * special.ndtri(0.975) * np.sqrt(widths.pop("u").where(lambda u: u > 0))
    scaled = {column: widths[column] / usual for column in ("value", "mcse", "low", "high")}
    return widths.assign(measure="relative_width", **scaled)
