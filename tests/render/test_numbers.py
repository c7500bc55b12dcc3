import doctest
import math

import pytest

from dipstick.render import numbers


def test_examples_in_the_docstrings():
    failed, attempted = doctest.testmod(numbers)
    assert attempted and not failed


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (math.nan, "–"), (-math.inf, "−∞"), (0.09996, "0.100"), (-3e-9, "−3.00×10⁻⁹")],
)
def test_significant_digits(value, text):
    assert numbers.significant(value) == text
