"""How far synthetic classes are from real ones. The last axis of every argument is the class.

The paper says only that its errors are weighted by the real sizes. With wₖ the real share of class
k, the formulas here give its figures for a generator that has learnt nothing.
"""

import numpy as np


def size_rmse(real_sizes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """√Σ wₖ (synthetic size − real size)²."""
    return np.sqrt(np.average((sizes - real_sizes) ** 2, axis=-1, weights=real_sizes))


def recall_trmse(real_sizes: np.ndarray, real: np.ndarray, recalls: np.ndarray) -> np.ndarray:
    """√Σ wₖ max(0, real recall − synthetic recall)²: a gain makes up for no loss."""
    return np.sqrt(np.average(np.maximum(0, real - recalls) ** 2, axis=-1, weights=real_sizes))


def size_slope(real_sizes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The least-squares slope of synthetic on real sizes; NaN where real sizes are all equal.

    Below 1 the classes are evened out, and above 1 their imbalance grows.
    """
    centred = real_sizes - real_sizes.mean()
    return sizes @ centred / (centred @ centred or np.nan)
