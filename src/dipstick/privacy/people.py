"""Rows that belong to people, and the arithmetic between the two. Only NumPy is needed."""

from functools import cached_property

import numpy as np

from dipstick.privacy.budget import Unit


class People:
    """People whose rows lie together, with `sizes` rows each. Arrays have a row for each."""

    def __init__(self, sizes: np.ndarray) -> None:
        self.sizes, self.starts = sizes, np.cumsum(sizes) - sizes

    @staticmethod
    def named(names: np.ndarray) -> "People":
        """Each run of equal names is a person."""
        starts = np.flatnonzero(np.diff(names, prepend=np.nan) != 0)
        return People(np.diff(starts, append=len(names)))

    @staticmethod
    def counted(sizes: np.ndarray) -> "People":
        """From each row's statement of how many rows its person has."""
        return People.named(np.cumsum(People.named(sizes).places % sizes == 0))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def owners(self) -> np.ndarray:
        return self.each(np.arange(len(self)))

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's position among its person's rows."""
        return np.arange(self.sizes.sum()) - self.each(self.starts)

    def among(self, rows: np.ndarray) -> "People":
        return People.named(self.owners[rows])

    def rows_of(self, chosen: np.ndarray) -> np.ndarray:
        taken = People(self.sizes[chosen])
        return taken.each(self.starts[chosen]) + taken.places

    def each(self, values: np.ndarray) -> np.ndarray:
        """A person's value in each of their rows."""
        return np.repeat(values, self.sizes, axis=0)

    def in_first_rows(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors for the rows, whose totals are these."""
        spread = np.zeros((len(self.places), vectors.shape[1]), vectors.dtype)
        spread[self.starts] = vectors
        return spread

    def row_weights(self, weights: np.ndarray) -> np.ndarray:
        """Those of the rows, adding up to 1 as the people's do."""
        return self.each(weights / (weights @ self.sizes))

    def shared(self, weights: np.ndarray) -> np.ndarray:
        """A person's weight, divided among their rows."""
        return self.each(weights / self.sizes)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values.T, self.starts, axis=-1).T

    def centred(self, values: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Totals that do not grow with a person's number of rows, given the mean of a row."""
        return self.total(values - centre)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (self.total(values).T / self.sizes.astype(values.dtype)).T

    def least(self, values: np.ndarray) -> np.ndarray:
        """Of the values that are not missing."""
        return np.fmin.reduceat(values.T, self.starts, axis=-1).T

    def first(self, values: np.ndarray) -> np.ndarray:
        """In each row, its person's first value of this column that is not missing."""
        places = self.least(np.where(np.isnan(values), np.nan, self.places))
        return self.each(values[self.starts + np.nan_to_num(places).astype(int)])


class Alone(People):
    """Everyone has one row, so there is nothing to compute."""

    def __init__(self, rows: int) -> None:
        super().__init__(np.ones(rows, int))

    def _same(self, values: np.ndarray, centre: object = None) -> np.ndarray:
        return values

    rows_of = each = in_first_rows = row_weights = shared = _same  # type: ignore[assignment]
    total = centred = mean = least = _same

    def among(self, rows: np.ndarray) -> People:
        return Alone(len(rows))


def arranged(rows: np.ndarray, unit: Unit) -> tuple[np.ndarray, People]:
    """Each person's first `most_rows` rows, together and in order, with their number in place of
    the identifier. Of rows that tie, the first is kept. Those that lack an order come last."""
    keys = [unit.column] if unit.order is None else [unit.order, unit.column]
    rows = rows[np.lexsort(rows[:, keys].T)]
    if unit.order is not None:
        rows = rows[np.diff(rows[:, keys], axis=0, prepend=np.nan).any(axis=1)]
    rows = rows[People.named(rows[:, unit.column]).places < unit.most_rows]
    people = People.named(rows[:, unit.column])
    rows[:, unit.column] = people.each(people.sizes)
    return rows, people
