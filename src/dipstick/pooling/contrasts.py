"""Linear combinations of a model's terms, from the ways in which analysts write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from numbers import Real

import numpy as np

from dipstick.models.arrays import Floats
from dipstick.pooling.copies import some

Contrast = str | Mapping[str, float]
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
EXAMPLE = '"g[T.b] - g[T.c]", "10 * x" or {"x": 1, "z": -1}'


def read_contrasts(given: Iterable[object], terms: Sequence[str]) -> tuple[list[str], Floats]:
    """Each contrast's name, and its row of weights on the terms."""
    rows: dict[str, Floats] = {}
    for name, weights in _named(given, terms):
        if (rows.setdefault(name, weights) != weights).any():
            raise ValueError(f"Two contrasts are named {name!r}. Give each a name of its own.")
    if not rows:
        raise ValueError(f"Give a contrast, such as {EXAMPLE}.")
    if idle := [name for name, weights in rows.items() if not weights.any()]:
        raise ValueError(f"The contrast {idle[0]!r} gives every term the weight zero.")
    return list(rows), np.array(list(rows.values()))


def _named(given: Iterable[object], terms: Sequence[str]) -> Iterable[tuple[str, Floats]]:
    for one in given:
        if isinstance(one, str):
            yield one.strip(), _Reader(one, terms).whole()
        elif isinstance(one, Mapping) and all(isinstance(w, Real) for w in one.values()):
            yield _spelled(one), _weights(one, terms)
        elif isinstance(one, Mapping):  # contrasts under names of the analyst's own
            for name, contrast in one.items():
                yield from ((str(name), weights) for _, weights in _named([contrast], terms))
        elif isinstance(one, list | tuple):
            yield from _named(one, terms)
        else:
            raise ValueError(f"A contrast looks like {EXAMPLE}, but this is {one!r}.")


def _weights(given: Mapping[str, float], terms: Sequence[str]) -> Floats:
    for term, weight in given.items():
        if term not in terms:
            raise ValueError(f"There is no term {term!r}. The terms are {some(terms, 20)}.")
        if not isfinite(weight):
            raise ValueError(f"The weight of {term} must be finite, but it is {weight}.")
    return np.array([given.get(term, 0) for term in terms], dtype=float)


def _spelled(weights: Mapping[str, float]) -> str:
    parts = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g} * '}{term}"
        for term, weight in weights.items()
        if weight
    )
    return " ".join(parts).removeprefix("+ ")


class _Reader:
    """Reads sums of multiples of terms, with parentheses.

    A term's own name may hold any sign, as g[T.a + b] does, so the longest name is tried first.
    A value is its weights on the terms, and then a constant.
    """

    def __init__(self, text: str, terms: Sequence[str]) -> None:
        self._text, self._rest, self._terms = text, text, list(terms)
        names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
        self._term = rf"`?({names})`?(?=\s*(?:$|[-+−*/)]))"

    def whole(self) -> Floats:
        value = self._sum()
        if self._rest.strip():
            raise self._unreadable()
        if value[-1] or not np.isfinite(value).all():
            raise self._not_linear()
        return value[:-1]

    def _take(self, pattern: str) -> str | None:
        match = re.match(rf"\s*{pattern}", self._rest)
        self._rest = self._rest[match.end() :] if match else self._rest
        return match[1] if match else None

    def _sum(self) -> Floats:
        value = self._product()
        while sign := self._take("([-+−])"):
            value = value + self._product() * (1 if sign == "+" else -1)
        return value

    def _product(self) -> Floats:
        value = self._factor()
        while operator := self._take("([*/])"):
            other = self._factor()
            if operator == "*" and other[:-1].any():
                value, other = other, value
            if other[:-1].any() or (operator == "/" and not other[-1]):
                raise self._not_linear()
            value = value * other[-1] if operator == "*" else value / other[-1]
        return value

    def _factor(self) -> Floats:
        value = np.zeros(len(self._terms) + 1)
        if term := self._take(self._term):
            value[self._terms.index(term)] = 1
        elif number := self._take(f"({NUMBER})"):
            value[-1] = float(number)
        elif sign := self._take("([-+−])"):
            value = self._factor() * (1 if sign == "+" else -1)
        elif self._take(r"(\()"):
            value = self._sum()
            if not self._take(r"(\))"):
                raise self._unreadable()
        else:
            raise self._unreadable()
        return value

    def _unreadable(self) -> ValueError:
        place = repr(self._rest.strip()) if self._rest.strip() else "its end"
        return ValueError(
            f"Cannot read the contrast {self._text!r} at {place}. Write it like {EXAMPLE}, with "
            f"the terms {some(self._terms, 20)}."
        )

    def _not_linear(self) -> ValueError:
        return ValueError(f"A contrast is a sum of multiples of terms, unlike {self._text!r}.")
