"""From noisy moments to normal components, and from those to images. No rows are read here."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from dipstick.synthesizers.protocol import Domain

COSINES = 150
OWN_VARIANCE = 0.02
"""The prior variance by which a class's standardised covariance departs from the common one."""
LEAST_VARIANCE = 0.05
"""Of a class in any direction, as a share of the common variance."""


class Cosines:
    """The public basis: the smoothest products of a vertical and a horizontal cosine."""

    def __init__(self, domain: Domain, height: int) -> None:
        *pixels, _ = domain
        limits = [(column.lower, column.upper - column.lower) for column in pixels]
        self.lower, self.span = np.array(limits, np.float32).T
        down, across = (
            dct(np.eye(n), norm="ortho", axis=0) for n in (height, len(pixels) // height)
        )
        roughness = np.add.outer(*((np.arange(len(c)) / len(c)) ** 2 for c in (down, across)))
        smoothest = np.argsort(roughness, axis=None, kind="stable")[:COSINES]
        self.basis = np.kron(down, across)[smoothest].astype(np.float32)

    def encode(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.lower) / self.span @ self.basis.T

    def decode(self, values: np.ndarray) -> np.ndarray:
        return (values @ self.basis).clip(0, 1) * self.span + self.lower


def shrunk_means(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Empirical Bayes: each class's coefficient shrinks by the power near its frequency."""
    power = np.average(means**2 - variances[:, None], 0, 1 / variances).clip(1e-12)
    power = np.convolve(np.pad(power, 4, "edge"), np.full(9, 1 / 9), "valid")
    return means * power / (power + variances[:, None])


def spectrum(covariance: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray, int]:
    """The variances and axes of a noisy covariance, and how many axes stand above the noise.

    Noise of size e = σ√d spreads the eigenvalues over ±2e, and shows a true θ > e as θ + e²/θ,
    along an axis that holds only θ − e²/θ (Benaych-Georges and Nadakuditi, 2011).
    """
    seen, axes = (part[..., ::-1] for part in np.linalg.eigh(covariance))
    clear = seen > (edge := 2 * noise * np.sqrt(len(seen)))
    held = np.sqrt((seen**2 - edge**2).clip(0)) * clear
    rest = max((seen.sum() - held.sum()) / len(seen), 1e-6)
    return np.maximum(held, rest), axes, int(clear.sum())


def class_roots(covariances: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Square roots of standardised covariances, each shrunk toward the identity by its noise."""
    identity = np.eye(covariances.shape[1])
    kept = (covariances - identity) * OWN_VARIANCE / (OWN_VARIANCE + noise**2)
    variances, axes = np.linalg.eigh(identity + kept)
    return axes * np.sqrt(variances.clip(LEAST_VARIANCE))[:, None]


@dataclass(frozen=True)
class Components:
    cosines: Cosines
    classes: np.ndarray
    sizes: np.ndarray
    means: np.ndarray
    roots: np.ndarray
    """For each class, the matrix that turns a row of standard normals into its residual."""
    noise: float
    """On the classes' counts."""
    spent_epsilon: float
    rounds: int = 1

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Components get their shares of the rows exactly, up to rounding."""
        ends = np.rint(rows * self.sizes.cumsum() / self.sizes.sum()).astype(int)
        table = np.empty((rows, len(self.cosines.span) + 1), np.float32)
        places = np.split(rng.permutation(rows), ends[:-1])
        for place, label, mean in zip(places, self.classes, self.means, strict=True):
            values = mean + rng.standard_normal((len(place), len(mean))) @ self.roots[label]
            table[place, :-1] = self.cosines.decode(values.astype(np.float32))
            table[place, -1] = label
        return table
