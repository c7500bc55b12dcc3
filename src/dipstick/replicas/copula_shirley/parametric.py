"""The library's parametric pair copulas, within the bounds that it searches.

Bounds at which a formula divides by zero are moved slightly inwards.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from dipstick.replicas.copula_shirley.compiled import forms, student

Flips = tuple[bool, bool]
"""Whether u, and whether v, is replaced by one minus itself."""


class Family(NamedTuple):
    form: int
    lower: Sequence[float]
    upper: Sequence[float]
    start: Callable[[float], Sequence[float]]
    """A first guess from g = 1 / (1 − |τ|), the Gumbel parameter that has Kendall's τ."""
    symmetric: bool = False
    """Whether flipping both u and v changes nothing."""


def _rho(g: float) -> float:
    return math.cos(math.pi / (2 * g))


# Student's second parameter is 1 / ν, in which the likelihood is nearer to a quadratic.
FAMILIES = {
    "gaussian": Family(forms.GAUSSIAN, [-0.9999], [0.9999], lambda g: [_rho(g)], True),
    "student": Family(
        forms.STUDENT, [-0.9999, 0.02], [0.9999, 0.5], lambda g: [_rho(g), 0.1], True
    ),
    "frank": Family(forms.FRANK, [0.01], [35], lambda g: [4 * g - 2 - 2 / g], True),
    "gumbel": Family(forms.GUMBEL, [1], [50], lambda g: [g]),
    "bb1": Family(forms.BB1, [1e-4, 1], [7, 7], lambda g: [0.5 * (g - 1) / g, 0.8 * g + 0.2]),
    "bb8": Family(forms.BB8, [1, 0.01], [8, 1], lambda g: [3 * g - 1.9, 0.8]),
    "bb7": Family(forms.BB7, [1, 0.01], [6, 25], lambda g: [g, g - 1]),
    "clayton": Family(forms.CLAYTON, [1e-4], [28], lambda g: [1.4 * (g - 1)]),
    "joe": Family(forms.JOE, [1], [30], lambda g: [1.4 * g - 0.4]),
    "bb6": Family(forms.BB6, [1, 1], [6, 8], lambda g: [1.1, 0.9 * g]),
    "tawn": Family(forms.TAWN, [0.3, 0.3, 1.5], [1, 1, 7], lambda g: [0.9, 0.9, g]),
}


def _flipped(u: np.ndarray, flip: bool) -> np.ndarray:
    return 1 - u if flip else u


@dataclass(frozen=True)
class ParametricPair:
    family: str
    parameters: np.ndarray
    flips: Flips
    log_likelihood: float = 0.0

    @property
    def degrees(self) -> float:
        return 0 if self is INDEPENDENCE else len(self.parameters)

    @property
    def merit(self) -> float:
        return self.log_likelihood - self.degrees

    def transposed(self) -> "ParametricPair":
        parameters = self.parameters[[1, 0, 2]] if self.family == "tawn" else self.parameters
        return replace(self, parameters=parameters, flips=self.flips[::-1])

    def conditional(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        u, v = map(_flipped, (u, v), self.flips)
        if self.family == "gaussian":
            centre, spread = self._regression(u)
            h = ndtr((ndtri(v) - centre) / spread)
        elif self.family == "student":
            (centre, spread), nu = self._regression(u), 1 / self.parameters[1]
            h = ndtr(
                student.to_scores((student.from_scores(ndtri(v), nu) - centre) / spread, nu + 1)
            )
        else:
            h = forms.conditional(FAMILIES[self.family].form, self.parameters, u, v)
        return _flipped(h, self.flips[1])

    def quantile(self, u: np.ndarray, h: np.ndarray) -> np.ndarray:
        u, h = map(_flipped, (u, h), self.flips)
        if self.family == "gaussian":
            centre, spread = self._regression(u)
            v = ndtr(centre + spread * ndtri(h))
        elif self.family == "student":
            (centre, spread), nu = self._regression(u), 1 / self.parameters[1]
            v = ndtr(student.to_scores(centre + spread * student.from_scores(ndtri(h), nu + 1), nu))
        else:
            v = forms.quantile(FAMILIES[self.family].form, self.parameters, u, h)
        return _flipped(v, self.flips[1])

    def _regression(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In an elliptical copula, the centre and scale of the second variable given the first."""
        rho = self.parameters[0]
        if self.family == "gaussian":
            return rho * ndtri(u), np.sqrt(1 - rho**2)
        nu = 1 / self.parameters[1]
        t = student.from_scores(ndtri(u), nu)
        return rho * t, np.sqrt((nu + t**2) * (1 - rho**2) / (nu + 1))


INDEPENDENCE = ParametricPair("gaussian", np.zeros(1), (False, False))
