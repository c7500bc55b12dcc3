"""The step that scores data sets: class sizes, and the recall of a classifier trained on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dipstick.papers.ganev.classifier import classify
from dipstick.papers.ganev.images import Images

EXAMPLES = 4
"""Images kept of each class, for the sheets."""


def class_recalls(table: np.ndarray, images: Images) -> np.ndarray:
    """Test recall of scikit-learn's default logistic regression, on pixels scaled to [0, 1].

    A class that the table lacks is never predicted, so its recall is 0.
    """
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
