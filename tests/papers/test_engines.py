import numpy as np
import pytest

from dipstick.papers.engines import compare


@pytest.fixture
def verdicts(configure):
    margins, rng = configure().equivalence, np.random.default_rng(2)

    def judge(reference, candidate):
        return [row["verdict"] for row in compare(reference, candidate, margins, rng)]

    return judge


@pytest.mark.parametrize(
    ("shift", "scale", "size", "expected"),
    [
        (0, 1, 400, ["equivalent", "equivalent"]),
        (1, 1, 400, ["different", "equivalent"]),
        (0, 3, 400, ["equivalent", "different"]),
        (0, 1, 4, ["inconclusive", "inconclusive"]),
        (0, 1, 0, ["inconclusive", "inconclusive"]),
    ],
)
def test_only_enough_copies_of_the_same_law_are_equivalent(verdicts, shift, scale, size, expected):
    reference, candidate = np.random.default_rng(1).normal(size=(2, size))
    assert verdicts(reference, shift + scale * candidate) == expected


def test_a_law_without_moments_can_be_equivalent_to_itself(verdicts):
    assert verdicts(*np.random.default_rng(1).standard_cauchy((2, 1000))) == ["equivalent"] * 2


def test_a_shift_on_the_margin_is_seldom_called_equivalent(verdicts):
    samples = np.random.default_rng(1).normal(size=(100, 2, 100))
    assert sum(verdicts(a, b + 0.5)[0] == "equivalent" for a, b in samples) <= 10
