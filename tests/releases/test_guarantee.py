"""The stated ε, checked on what a release really measures."""

from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np
import pytest

import dipstick
from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_delta, gaussian_mu
from dipstick.privacy.noise import Noise, OpenDPNoise
from dipstick.releases.package import describe
from dipstick.releases.request import METHODS, Request
from dipstick.releases.synthesis import synthesise
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import load_schema

TOTAL = Budget(2, 1e-6)
# Each method's columns and analyses, and how much of μ the rows tried here must use up.
CASES = {
    "tailored": ("yxgk", ["I(1 / (4.001 - y)) ~ scale(x) + C(k)", "I(k**30) ~ g"], 0.6),
    "moments": ("yxgk", [], 0.95),
    "marginals": ("gk", ["k ~ 1", "g ~ 1"], 0.95),
}


@dataclass(frozen=True)
class Replay(Noise):
    """Records what is measured, in units of its noise, and can answer as an earlier run did."""

    answers: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    scores: list = field(default_factory=list)

    def gaussian(self, values, scale):
        self.asked.append(values.ravel() / scale)
        if len(self.answers) < len(self.asked):
            rng = np.random.default_rng(len(self.answers))
            self.answers.append(values + rng.normal(0, scale, values.shape))
        return self.answers[len(self.asked) - 1]

    def highest(self, scores, scale):
        self.scores.append(scores / scale)
        self.asked.append(np.zeros(0))
        if len(self.answers) < len(self.asked):
            rng = np.random.default_rng(len(self.answers))
            self.answers.append(Noise(rng).highest(scores, scale))
        return self.answers[len(self.asked) - 1]


def distance(first, second):
    """The μ that two runs have spent: by their answers' shift, and their scores' range."""
    shift = np.concatenate(first.asked) - np.concatenate(second.asked)
    ranges = [np.ptp(a - b) for a, b in zip(first.scores, second.scores, strict=True)]
    return np.sqrt(shift @ shift + np.pi / 8 * np.sum(np.square(ranges)))


@pytest.mark.parametrize("rows", [None, 4000])
@pytest.mark.parametrize(
    ("method", "required", "jagged"),
    [
        *product(METHODS, [False], [False]),
        *(("moments", True, False), ("marginals", True, False), ("tailored", False, True)),
    ],
)
def test_the_rows_reach_the_copies_only_through_noise_that_meets_the_budget(
    frame, schema, method, rows, required, jagged
):
    if jagged:  # so that cross-tabulations are chosen
        frame = frame.assign(x=np.where(frame.k % 2, 1, -1) * frame.x.abs())
    names, analyses, attained = CASES[method]
    schema["fields"] = [f for f in schema["fields"] if f["name"] in names]
    for entry in schema["fields"]:
        entry["constraints"]["required"] = required
    request = Request(load_schema(schema), TOTAL, 3, method, tuple(analyses), rows)
    array = to_array(frame[list(names)], request.schema)
    answers = []

    def run(*added):
        noise = Replay(np.random.default_rng(0), answers)
        contents, copies = synthesise(np.vstack([array, *added]), request, noise)
        made = list(copies(np.random.default_rng(1)))
        if weighted := contents.weighted:
            made += [weighted.values, weighted.weights, weighted.replicates * weighted.scale]
        return made, describe(contents, seeded=False), noise

    low, high = np.transpose([entry.bounds for entry in request.schema.fields])
    copies, said, without = run()
    assert len(without.scores) > 1 or not jagged
    asked = []
    for row in (low, high, np.full(len(names), np.nan)):
        neighbours_copies, neighbours_said, with_row = run(row)
        np.testing.assert_equal(copies, neighbours_copies)
        assert said == neighbours_said
        asked.append(with_row)
    pairs = combinations([without, *asked], 2) if rows else product([without], asked)
    mu = max(distance(*pair) for pair in pairs)
    assert gaussian_delta(mu, TOTAL.epsilon) <= TOTAL.delta * (1 + 1e-6)
    assert mu > attained * gaussian_mu(TOTAL) * (0.95 if rows else 1)


@pytest.mark.parametrize("method", METHODS)
def test_the_manifest_says_which_tables_are_neighbours(frame, schema, method):
    for rows, neighbours in (None, "add or remove one row"), (4000, "replace one row"):
        made = dipstick.release(
            frame, schema, epsilon=20, delta=1e-6, copies=2, method=method, rows=rows, seed=1
        )
        assert made.manifest["dipstick"]["guarantee"]["neighbours"] == neighbours


@pytest.mark.parametrize("method", METHODS)
def test_without_a_seed_no_generator_adds_noise_or_rounds_a_real_row(
    frame, schema, method, monkeypatch
):
    calls, draw = [], OpenDPNoise.gaussian
    monkeypatch.setattr(OpenDPNoise, "gaussian", lambda *a: calls.append(1) or draw(*a))
    monkeypatch.setattr(Noise, "gaussian", None)
    monkeypatch.setattr(Noise, "random", None)
    monkeypatch.setattr(Noise, "highest", None)
    made = dipstick.release(
        frame, schema, epsilon=20, delta=1e-6, copies=3, method=method, analyses="y ~ g"
    )
    assert len(calls) >= 2 + 3
    assert made.manifest["dipstick"]["for_publication"]
