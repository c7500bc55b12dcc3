"""From one row a replication and term to the rows of leaderboard.csv."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from dipstick.experiment import measures
from dipstick.experiment.measures import Measure
from dipstick.experiment.replications import by_weighted_table, with_intervals
from dipstick.experiment.scenario import kind_of
from dipstick.papers.leaderboard.tables import COIN, SOURCES

CELL = ["simulation", "synthesizer", "epsilon"]
COLUMNS = "scenario synthesizer epsilon analyses group measure value mcse replications"
RESAMPLES = 200
BADLY = 0.75
Row = tuple[str, Measure, int]


def _resampled(statistic: Callable[[np.ndarray], float], values: np.ndarray) -> Measure:
    """The terms of one replication are correlated, so whole replications are resampled."""
    count = len(values)
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    with warnings.catch_warnings(action="ignore"):  # A resample may lack a term that often fails.
        spread = np.std([statistic(values[draw]) for draw in draws])
        error = spread * np.sqrt(count / (count - 1)) if count > 1 else np.nan
        return Measure(float(statistic(values)), float(error))


def _by_replication(terms: pd.DataFrame, column: str) -> np.ndarray:
    return terms.pivot(index="replication", columns="estimand", values=column).to_numpy(float)


def _median(values: np.ndarray) -> float:
    return float(np.median(values[~np.isnan(values)]))


def _median_error(squares: np.ndarray) -> float:
    known = ~np.isnan(squares)
    return _median(np.sqrt(np.where(known, squares, 0).sum(axis=0) / known.sum(axis=0)))


def _interval_measures(terms: pd.DataFrame) -> Iterator[Row]:
    """Over the intervals that exist, but for `success_pct`, in which a failed fit is a miss."""
    made = terms.status == "ok"
    for name, events in (("failed_pct", ~made), ("success_pct", made & terms.covered)):
        shares = events.groupby(terms.replication).mean()
        yield name, measures.mean(shares).times(100), len(shares)
    ok = terms[made]
    if count := ok.replication.nunique():
        covered = ok.groupby("replication").covered.mean()
        yield "coverage_pct", measures.mean(covered).times(100), count
        worst = ok[ok.estimand == ok.groupby("estimand").covered.mean().idxmin()]
        yield "worst_term_coverage_pct", measures.proportion(worst.covered).times(100), len(worst)
        yield "width_ratio", _resampled(_median, _by_replication(ok, "width_ratio")), count
        yield "error_ratio", _resampled(_median_error, _by_replication(ok, "square")), count


def _badly_covered(terms: pd.DataFrame) -> Row:
    """The percentage of terms that cover under 75%. With few replications, chance adds to it."""
    values = _by_replication(terms.assign(held=terms.covered.where(terms.status == "ok")), "held")
    share = _resampled(lambda held: float(np.mean(np.nanmean(held, axis=0) < BADLY)), values)
    return "badly_covered_pct", share.times(100), len(values)


def _cell_rows(rows: pd.DataFrame, rule: str) -> Iterator[tuple[str, str, Row]]:
    """An analysis named like a share, as "black=yes" is, belongs to that group."""
    rows = by_weighted_table(rows)
    of_copies = rows[rows.role == "fidelity"]
    groups = set()
    for name, values in of_copies.groupby("estimand", sort=False):
        found = values.qbar[values.status == "ok"]
        if name.startswith("share["):
            groups.add(group := name.removeprefix("share[")[:-1])
            yield "undeclared", group, ("share_pct", measures.mean(found).times(100), len(found))
        else:
            yield "undeclared", "all", (name, measures.mean(found), len(found))
    terms = rows.drop(of_copies.index)
    terms = with_intervals(terms, rule, terms.m)
    battery, terms = terms[terms.role == "battery"], terms[terms.role != "battery"].copy()
    if len(battery):
        for kind, some in [("all", battery), *battery.groupby(battery.analysis.map(kind_of))]:
            measured = [*_interval_measures(some), _badly_covered(some)]
            yield from (("battery", kind, row) for row in measured)
    terms["group"] = terms.analysis.where(terms.analysis.isin(groups), "all")
    tossed = terms.analysis.str.endswith(f"~ {COIN}")
    for (role, group), some in terms[~tossed].groupby(["role", "group"], sort=False):
        yield from ((role, group, row) for row in _interval_measures(some))
    tests = terms[tossed & terms.term.str.contains(COIN) & (terms.status == "ok")]
    for role, some in tests.groupby("role"):
        rejected = measures.proportion(some.rejected).times(100)
        yield role, "all", ("type_1_error_pct", rejected, len(some))


def ranked_cells(cells: pd.DataFrame) -> pd.DataFrame:
    """Those on the public tables, and NAPSU-MQ's on the paper's binary simulation."""
    ranked = cells.simulation.isin(list(SOURCES)) | cells.synthesizer.str.startswith("napsu_mq")
    return cells[ranked & (cells.variant == "default")]


def leaderboard(
    replications: pd.DataFrame, estimands: pd.DataFrame, cells: pd.DataFrame
) -> pd.DataFrame:
    """From a run's files of these names. Only the given cells are scored."""
    if cells.duplicated(CELL).any():
        raise ValueError("The leaderboard takes one number of copies for each synthesizer.")
    described = estimands[["simulation", "estimand", "analysis", "term", "role"]]
    joined = replications.merge(cells[[*CELL, "variant", "m"]]).merge(described, "left")
    # The paper's simulations describe no estimands, and a method is told all their analyses.
    joined = joined.fillna({"analysis": "", "term": "", "role": "declared"})
    known, found = cells.set_index(CELL), []
    for key, rows in joined.groupby(CELL, sort=False, observed=True):
        cell, count = known.loc[key], rows.replication.nunique()
        if cell.skipped:
            found.append((*key, "declared", "all", "skipped_pct", 100.0, np.nan, count))
            continue
        seconds = "seconds_per_copy", Measure(cell.seconds / count / cell.m, np.nan), count
        made = [*_cell_rows(rows, cell.rule), ("undeclared", "all", seconds)]
        found += [(*key, role, group, name, *value, n) for role, group, (name, value, n) in made]
    table = pd.DataFrame(found, columns=COLUMNS.split())
    return table.sort_values(COLUMNS.split()[:6], ignore_index=True)


def beside(own: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """A run's rows, and the recorded rows of the cells that it did not run."""
    cell = COLUMNS.split()[:3]
    ran = pd.MultiIndex.from_frame(recorded[cell]).isin(pd.MultiIndex.from_frame(own[cell]))
    return pd.concat([own, recorded[~ran]]).sort_values(COLUMNS.split()[:6], ignore_index=True)


def ranking(board: pd.DataFrame) -> pd.DataFrame:
    """Means over the tables, whose replications are independent. The most successes come first."""
    keys = ["epsilon", "synthesizer", "analyses", "measure"]
    ranked = (
        board[(board.group == "all") & (board.measure != "skipped_pct")]
        .groupby(keys, as_index=False)
        .agg(
            value=("value", "mean"),
            mcse=("mcse", lambda errors: np.linalg.norm(errors) / len(errors)),
            tables=("scenario", "size"),
            replications=("replications", "sum"),
        )
    )
    headline = ranked.value.where(
        (ranked.analyses == "declared") & (ranked.measure == "success_pct")
    )
    order = headline.groupby([ranked.epsilon, ranked.synthesizer]).transform("max")
    return ranked.loc[order.sort_values(ascending=False, kind="stable").index]
