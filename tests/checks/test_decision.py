from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dipstick.checks import decision, verdicts
from dipstick.checks.decision import WORDS, decide, plain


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
        analysis="y ~ a + b", coverage=0.95, rule="tp", fitted=30, failed=0, subgroup=""
    )


def test_the_decision_is_the_least_epsilon_that_covers_and_there_the_narrowest():
    made = decide(
        judged(
            ("moments", 4, 5, 1.1, "covers,covers"),
            ("moments", 1, 3, 6, "covers,wide"),
            ("marginals", 1, 5, 4, "covers,wide,biased"),
            ("moments", 1, 20, 2, "covers,unclear"),
            ("moments", 0.5, 5, 3, "covers,biased"),
        )
    )
    assert (made.covers, made.candidate) == (True, ("marginals", 1, 5))
    said = " ".join(made.details)
    assert "no wide term is moments at ε = 4" in said
    assert "Not declared. Biased: c in" in said
    assert made.headline.endswith("But it fails 1 term that you did not declare.")


def test_without_a_sound_release_it_names_the_terms_and_what_to_try():
    made = decide(
        judged(("moments", 1, 5, 1, "biased,too narrow"), ("moments", 2, 5, 2, "covers,biased"))
    )
    assert (made.covers, made.candidate.epsilon) == (False, 2)
    assert made.details[1].startswith("Biased: b in “y ~ a + b”. Coverage falls to ")


def test_a_function_that_wins_is_not_vouched_for():
    table = judged(("mine", 1, 5, 1, "covers,covers"), ("moments", 2, 5, 2, "covers,covers"))
    said = " ".join(decide(table, ["mine"]).details)
    assert "vouches for no" in said and "use moments at ε = 2" in said


def test_each_method_and_epsilon_gets_the_narrowest_m_that_does_not_mislead():
    table = judged(
        ("moments", 1, 2, 4, "covers,covers"),
        ("moments", 1, 5, 2, "covers,covers"),
        ("moments", 1, 20, 1.5, "covers,biased"),
        ("mine", 1, 5, float("nan"), "fits fail,fits fail"),
        ("mine", 1, 9, float("nan"), "fits fail,fits fail"),
    )
    sound, failed = plain(WORDS.copies(SimpleNamespace(table=table), decision))
    assert "m = 5 is the best of 2, 5 and 20" in sound
    assert "fits fail at each m" in failed


def test_the_rehearsals_that_it_asks_for_would_clear_a_perfect_method():
    assert verdicts.chance_to_cover(30) == pytest.approx(0.95**30)  # only 30 of 30 will do
    hits = np.random.default_rng(0).binomial(n := verdicts.rehearsals_needed(30, 8), 0.95, (999, 8))
    assert n <= 200 and verdicts.covers(hits / n, n).all(axis=1).mean() > 0.9
    assert verdicts.rehearsals_needed(200, 1) == 400


def test_a_subgroup_with_wider_intervals_than_everyones_is_worth_declaring():
    table = judged(("moments", 1, 5, 1.2, "covers,covers,covers"))
    table.loc[2, ["analysis", "subgroup"]] = "theirs", "g=b"
    assert decision.worth_declaring(table) == []
    table.loc[2, "width_ratio"] = 2
    assert decision.worth_declaring(table) == ["theirs"]


def test_a_minority_is_not_blamed_for_fits_that_fail_for_everyone():
    table = judged(("moments", 1, 5, float("nan"), "fits fail,fits fail,fits fail"))
    table.loc[2, ["analysis", "subgroup"]] = "theirs", "g=b"
    battery = table.assign(kind="").head(0)
    check = SimpleNamespace(table=table, decision=decide(table), battery=battery, offered=False)
    (said,) = plain(WORDS.groups(check, decision))
    assert "cannot be compared with everyone" in said and "--epsilon" not in said
