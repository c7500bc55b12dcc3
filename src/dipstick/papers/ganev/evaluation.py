"""The step that scores data sets: class sizes, and the recall of a classifier trained on each.

The classifier is scikit-learn's default logistic regression, on images that stay bytes. It has the
same objective, start, optimiser and stopping rules. Nearly all its time goes on two thin products
with the pixels, which are taken here a cached block at a time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float32
from scipy.optimize import minimize

from dipstick.papers.ganev.images import Images
from dipstick.replicas.compiled import kernel
from dipstick.replicas.compiled.products import product

EXAMPLES = 4
"""Images kept of each class, for the sheets."""
BLOCK = 32
WHITE = 255
# 100 iterations do not converge even on real MNIST, so these settings are part of the measure.
STOPPING = {"maxiter": 100, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


@kernel
def _products(weights: np.ndarray, blocks: np.ndarray, totals: np.ndarray) -> None:
    """Add weights[i] @ blocks[i] to totals[i]. One weight serves all blocks, as does one total."""
    floats = np.empty(blocks.shape[1:], float32)
    flat = floats.reshape(floats.size)
    for i in range(len(blocks)):
        block = blocks[i].reshape(floats.size)
        for j in range(len(flat)):
            flat[j] = block[j]
        result = product(weights[i % len(weights)], floats).ravel()
        total = totals[i % len(totals)].reshape(result.size)
        for j in range(len(total)):
            total[j] += result[j]


def fit_logistic(pixels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each class's weights for pixels in [0, 1], then its intercept, less those of class 0.

    `pixels` are bytes, and `codes` number two classes or more without a gap.
    """
    (rows, width), others = pixels.shape, int(codes.max())
    by_row = np.pad(pixels, [(0, -rows % BLOCK), (0, 0)]).reshape(-1, BLOCK, width)
    by_pixel = np.ascontiguousarray(by_row.mT)
    targets = np.arange(others + 1)[:, None] == codes
    # scikit-learn gives two classes one set of coefficients, and more classes one each.
    contrasts = np.eye(1) if others == 1 else np.column_stack([-np.ones(others), np.eye(others)])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(-1, width + 1)
        relative = (contrasts @ coefficients).astype(float32)
        sums = np.zeros((len(by_row), others, BLOCK), float32)
        _products(relative[None, :, :-1] / WHITE, by_pixel, sums)
        logits = np.zeros(targets.shape, float32)
        logits[1:] = sums.swapaxes(0, 1).reshape(others, -1)[:, :rows] + relative[:, -1:]
        logits -= logits.max(0)
        odds = np.exp(logits)
        loss = np.log(total := odds.sum(0)).sum(dtype=float) - np.sum(logits * targets, dtype=float)
        errors = (odds / total - targets)[1:]
        by_block = np.pad(errors, [(0, 0), (0, -rows % BLOCK)]).reshape(others, -1, BLOCK)
        slopes = np.zeros((1, others, width), float32)
        _products(np.ascontiguousarray(by_block.swapaxes(0, 1)), by_row, slopes)
        gradient = contrasts.T @ np.column_stack([slopes[0] / WHITE, errors.sum(1)])
        gradient[:, :-1] += (weights := coefficients[:, :-1])
        return (loss + np.sum(weights**2) / 2) / rows, gradient.ravel() / rows

    start = np.zeros(contrasts.shape[1] * (width + 1))
    found = minimize(objective, start, method="L-BFGS-B", jac=True, options=STOPPING).x
    return np.vstack([np.zeros(width + 1), contrasts @ found.reshape(-1, width + 1)])


def classify(table: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The labels of `pixels`, as learnt from a table of bytes whose last column is the label."""
    labels, codes = np.unique(table[:, -1], return_inverse=True)
    if len(labels) == 1:
        return labels.repeat(len(pixels))
    fitted = fit_logistic(table[:, :-1], codes).astype(float32)
    return labels[(pixels.astype(float32) @ (fitted[:, :-1].T / WHITE) + fitted[:, -1]).argmax(1)]


def class_recalls(table: np.ndarray, images: Images) -> np.ndarray:
    """On the test images. A class that the table lacks is never predicted, so its recall is 0."""
    right = classify(table, images.test[:, :-1]) == images.test[:, -1]
    return images.sizes(images.test[right]) / images.sizes(images.test)


def evaluate(sets: Sequence[np.ndarray], images: Images) -> dict[str, Any]:
    """Sizes and recalls by set and class, and each class's first images; blank if it has none."""
    examples = np.zeros((len(images.classes), EXAMPLES, *images.shape), np.uint8)
    for table in sets[:1]:
        for code, slots in enumerate(examples):
            first = table[table[:, -1] == code][:EXAMPLES, :-1]
            slots[: len(first)] = first.reshape(-1, *images.shape)
    return {
        "sizes": np.array([images.sizes(table) for table in sets]),
        "recalls": np.array([class_recalls(table, images) for table in sets]),
        "examples": examples,
    }
