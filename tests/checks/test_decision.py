from types import SimpleNamespace

import pandas as pd
import pytest

from dipstick.checks import verdicts
from dipstick.checks.verdicts import decide, recommendations


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "covers"),
        ({"coverage": 0.9, "fitted": 210}, "covers"),
        ({"width": 6}, "wide"),
        ({"coverage": 0.89}, "unclear"),
        ({"fitted": 20}, "unclear"),
        ({"coverage": 0.7}, "biased"),
        ({"coverage": 0.905, "fitted": 10_000}, "biased"),
        ({"coverage": 0.7, "unbiased_coverage": 0.72}, "too narrow"),
        ({"coverage": 0.8, "original_coverage": 0.78}, "bad model"),
        ({"coverage": 0.83, "original_coverage": 0.92, "fitted": 70}, "biased"),
        ({"coverage": 0.86, "original_coverage": 0.89}, "biased"),
        ({"coverage": 0.4, "original_coverage": 0.8}, "biased"),
        ({"failed": 20}, "fits fail"),
    ],
)
def test_verdicts(changes, expected):
    term = {"fitted": 200, "failed": 0, "width": 2, "original_width": 1}
    term |= dict.fromkeys(["coverage", "unbiased_coverage", "original_coverage"], 0.95)
    assert verdicts.verdict(SimpleNamespace(**term | changes)) == expected


def judged(*candidates):
    """Each is a method, ε, m, width ratio, and verdicts on declared a and b and undeclared c."""
    rows = [
        (*candidate, term, term != "c", verdict)
        for *candidate, words in candidates
        for term, verdict in zip("abc", words.split(","), strict=False)
    ]
    columns = ["method", "epsilon", "m", "width_ratio", "term", "declared", "verdict"]
    return pd.DataFrame(rows, columns=columns).assign(
        analysis="y ~ a + b", coverage=0.95, rule="tp"
    )


def test_the_decision_is_the_least_epsilon_that_covers_and_there_the_narrowest():
    decision = decide(
        judged(
            ("moments", 4, 5, 1.1, "covers,covers"),
            ("moments", 1, 3, 6, "covers,wide"),
            ("marginals", 1, 5, 4, "covers,wide,biased"),
            ("moments", 1, 20, 2, "covers,unclear"),
            ("moments", 0.5, 5, 3, "covers,biased"),
        )
    )
    assert (decision.covers, decision.candidate) == (True, ("marginals", 1, 5))
    said = " ".join(decision.details)
    assert "no wide term is moments at ε = 4" in said
    assert "Not declared. Biased: c in" in said


def test_without_a_sound_release_it_names_the_terms_and_what_to_try():
    decision = decide(
        judged(("moments", 1, 5, 1, "biased,too narrow"), ("moments", 2, 5, 2, "covers,biased"))
    )
    assert (decision.covers, decision.candidate.epsilon) == (False, 2)
    assert decision.details[1].startswith("Biased: b in “y ~ a + b”. Try ")


def test_a_function_that_wins_is_not_vouched_for():
    table = judged(("mine", 1, 5, 1, "covers,covers"), ("moments", 2, 5, 2, "covers,covers"))
    said = " ".join(decide(table, ["mine"]).details)
    assert "vouches for no" in said and "use moments at ε = 2" in said


def test_each_method_and_epsilon_gets_the_narrowest_m_that_does_not_mislead():
    sound, failed = recommendations(
        judged(
            ("moments", 1, 2, 4, "covers,covers"),
            ("moments", 1, 5, 2, "covers,covers"),
            ("moments", 1, 20, 1.5, "covers,biased"),
            ("mine", 1, 5, float("nan"), "fits fail,fits fail"),
        )
    )
    assert "recommended m = 5" in sound
    assert "recommend" not in failed
