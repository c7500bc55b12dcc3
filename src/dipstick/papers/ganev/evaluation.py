"""The step that scores data sets: class sizes, and the recall of a classifier trained on each."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from dipstick.papers.ganev.images import Images

EXAMPLES = 4
"""Images kept of each class, for the sheets."""


def class_recalls(table: np.ndarray, images: Images) -> np.ndarray:
    """Test recall of scikit-learn's default logistic regression, on pixels scaled to [0, 1].

    A class that the table lacks is never predicted, so its recall is 0.
    """
    labels, truth = table[:, -1], images.test[:, -1]
    if labels.min() == labels.max():
        predicted = labels[0]
    else:
        # The default 100 iterations do not converge even on real MNIST.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier = LogisticRegression().fit(table[:, :-1] / np.float32(255), labels)
        predicted = classifier.predict(images.test[:, :-1] / np.float32(255))
    return images.sizes(images.test[predicted == truth]) / images.sizes(images.test)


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
