"""How like its original a copy looks, by the measures that other rankings use."""

from collections.abc import Collection
from functools import partial

import numpy as np

from dipstick.experiment.k_marginal import KMarginal, binned
from dipstick.schemas.schema import Schema

BINS = 10
TEST_ROWS = 10_000


class Fidelity:
    """NIST's score, errors of marginals, a classifier's skill, and the shares of some levels.

    For all but the first, numbers are cut at the population's deciles. Those measures then come
    from one matrix, which holds every two-way table of the bins.
    """

    def __init__(
        self,
        schema: Schema,
        population: np.ndarray,
        target: str,
        shares: Collection[str] = (),
        within: str | None = None,
    ) -> None:
        self._k_marginal = partial(KMarginal, schema, within=within)
        for name in filter(None, (target, *shares, within)):
            if not schema.field(name, "`fidelity`").levels:
                raise ValueError(f"`fidelity` needs a column with levels, and {name!r} has none.")
        if len(schema.field(target, "`fidelity`").levels) != 2 or len(schema.fields) < 2:
            raise ValueError(f"The target {target!r} needs two levels, and a column to predict it.")
        deciles = np.arange(1, BINS) / BINS
        self._cuts = [
            np.arange(len(field.levels) - 1)
            if field.levels
            else np.unique(np.nanquantile(column, deciles, method="lower"))
            for field, column in zip(schema.fields, population.T, strict=True)
        ]
        self._starts = np.cumsum([0, *(len(cuts) + 2 for cuts in self._cuts)])
        first = dict(zip(schema.names, self._starts, strict=False))
        self._shares = {
            f"share[{name}={level}]": first[name] + code
            for name in shares
            for code, level in enumerate(schema.field(name, "`fidelity`").levels)
        }
        self._target = schema.names.index(target)
        known = population[~np.isnan(population[:, self._target])]
        test = known[np.random.default_rng(0).permutation(len(known))[:TEST_ROWS]]
        self._test, self._positive = self._bins(test), test[:, self._target] == 1
        self._original: tuple[np.ndarray, np.ndarray, KMarginal] | None = None

    def _bins(self, table: np.ndarray) -> np.ndarray:
        return np.column_stack(binned(table, self._cuts)) + self._starts[:-1]

    def _tables(self, table: np.ndarray) -> np.ndarray:
        indicators = np.zeros((len(table), self._starts[-1]), np.float32)
        np.put_along_axis(indicators, self._bins(table), 1, axis=1)
        return (indicators.T @ indicators).astype(float) / len(table)

    def _auc(self, tables: np.ndarray) -> float:
        """Train a linear discriminant on the copy's bins, and test it on the population's rows.

        scikit-learn's RidgeClassifier agrees to three decimals, but cannot start from these
        tables: it would nearly triple the time of scoring a copy, after a slow import.
        """
        own = slice(*self._starts[self._target : self._target + 2])
        others = np.delete(np.arange(len(tables)), own)
        with_no, with_yes = tables[others, own.start], tables[others, own.start + 1]
        prevalence = with_yes.sum() / max((with_no + with_yes).sum(), 1e-12)
        # The ridge lends a bin that the copy hardly fills the overall prevalence.
        curvature = tables[np.ix_(others, others)] + 1e-3 * np.eye(len(others))
        weights = np.zeros(len(tables))
        weights[others] = np.linalg.solve(curvature, with_yes - prevalence * (with_no + with_yes))
        scores = weights[self._test].sum(axis=1)
        negatives, positives = np.sort(scores[~self._positive]), np.sort(scores[self._positive])
        beaten = sum(np.searchsorted(negatives, positives, side) for side in ("left", "right")) / 2
        return float(np.mean(beaten) / len(negatives))

    def of(self, copy: np.ndarray, original: np.ndarray) -> dict[str, float]:
        """The errors are total variation distances, averaged over the columns or their pairs."""
        if self._original is None or self._original[0] is not original:
            self._original = original, self._tables(original), self._k_marginal(original)
        tables = self._tables(copy)
        gaps = np.abs(tables - self._original[1])
        for axis in (0, 1):
            gaps = np.add.reduceat(gaps, self._starts[:-1], axis)
        found = {
            "k_marginal": self._original[2].of(copy),
            "one_way_error": np.diag(gaps).mean() / 2,
            "two_way_error": gaps[np.triu_indices(len(gaps), 1)].mean() / 2,
            "classifier_auc": self._auc(tables),
        }
        return found | {name: tables[at, at] for name, at in self._shares.items()}
