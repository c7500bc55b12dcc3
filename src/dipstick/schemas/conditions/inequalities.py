"""Solving linear inequalities by Fourier–Motzkin elimination, in exact fractions."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

MOST_PAIRS = 500


@dataclass(frozen=True)
class Sum:
    """Σ weight × unknown + constant."""

    weights: dict[Any, Fraction]
    constant: Fraction = Fraction(0)

    def __add__(self, other: "Sum") -> "Sum":
        both = self.weights | {x: w + self.weights.get(x, 0) for x, w in other.weights.items()}
        return Sum({x: w for x, w in both.items() if w}, self.constant + other.constant)

    def __mul__(self, factor: Fraction) -> "Sum":
        return Sum(
            {x: w * factor for x, w in self.weights.items() if factor}, self.constant * factor
        )


@dataclass(frozen=True)
class Inequality:
    """sum ≥ 0, or sum > 0 if it is strict."""

    sum: Sum
    strict: bool = False

    def strictly(self) -> "Inequality":
        return Inequality(self.sum, True)

    def reduced(self, whole: Collection[Any]) -> "Inequality":
        """With coprime whole weights, and rounded inwards if every unknown is whole."""
        weights = self.sum.weights.values()
        top = math.lcm(*(w.denominator for w in weights))
        scaled = self.sum * Fraction(top, math.gcd(*(w.numerator for w in weights)) or 1)
        if not all(x in whole for x in scaled.weights):
            return Inequality(scaled, self.strict)
        constant = math.ceil(scaled.constant) - 1 if self.strict else math.floor(scaled.constant)
        return Inequality(Sum(scaled.weights, Fraction(constant)))


def solve(system: Iterable[Inequality], whole: Collection[Any]) -> dict[Any, Fraction] | None:
    """None if there is provably no solution, and otherwise a candidate for one.

    Every unknown must be bounded on both sides. The candidate can fail where unknowns are whole,
    and it is empty if the system grows too large.
    """
    settled: dict[frozenset, Inequality] = {}
    eliminated: list[tuple[Any, list[Inequality]]] = []
    while True:
        for each in (each.reduced(whole) for each in system):
            if not each.sum.weights:
                if each.sum.constant < 0:
                    return None
                continue
            key = frozenset(each.sum.weights.items())
            rivals = (each, settled.get(key, each))
            settled[key] = min(rivals, key=lambda rival: (rival.sum.constant, not rival.strict))
        if not settled:
            return _substitute(eliminated, whole)
        signs = Counter((x, w > 0) for key in settled for x, w in key)
        x, _ = min(signs, key=lambda sign: signs[sign[0], True] * signs[sign[0], False])
        if signs[x, True] * signs[x, False] > MOST_PAIRS:
            return {}
        having = [settled.pop(key) for key in list(settled) if x in settled[key].sum.weights]
        eliminated.append((x, having))
        system = [
            Inequality(a.sum * -b.sum.weights[x] + b.sum * a.sum.weights[x], a.strict or b.strict)
            for a in having
            for b in having
            if a.sum.weights[x] > 0 > b.sum.weights[x]
        ]


def _substitute(
    eliminated: list[tuple[Any, list[Inequality]]], whole: Collection[Any]
) -> dict[Any, Fraction]:
    """Give each unknown the middle of the range that those eliminated after it leave open."""
    values: dict[Any, Fraction] = {}
    for x, having in reversed(eliminated):
        lows: list[Fraction] = []
        highs: list[Fraction] = []
        for each in having:
            weights = each.sum.weights
            rest = each.sum.constant + sum(w * values[y] for y, w in weights.items() if y != x)
            (lows if weights[x] > 0 else highs).append(-rest / weights[x])
        middle = (max(lows) + min(highs)) / 2
        values[x] = Fraction(round(middle)) if x in whole else middle
    return values
