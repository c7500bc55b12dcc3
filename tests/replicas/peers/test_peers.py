"""Each peer once on a tiny table, in its own env, and our stand-ins against the libraries."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

pytestmark = pytest.mark.workflow

FIELDS = [
    {"name": "y", "type": "boolean", "constraints": {"required": True}},
    {"name": "x", "type": "number", "constraints": {"minimum": 0, "maximum": 4}},
    {"name": "g", "type": "string", "constraints": {"required": True, "enum": ["b", "a"]}},
    {"name": "k", "type": "integer", "constraints": {"required": True, "minimum": 1, "maximum": 9}},
]


@pytest.fixture(scope="module")
def found(run_in_env, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("peers"), np.random.default_rng(0)
    g = rng.choice(["a", "b"], 500)
    x = np.where(rng.random(500) < 0.3, np.nan, rng.uniform(0, 4, 500))
    y = rng.random(500) < np.where(g == "a", 0.9, 0.1)
    pd.DataFrame({"y": y, "x": x, "g": g, "k": rng.integers(1, 10, 500)}).to_csv(folder / "t.csv")
    (folder / "t.json").write_text(json.dumps({"fields": FIELDS}))
    files, results = (folder / "t.csv", folder / "t.json"), {}
    for env in ("dpmm", "twinify"):
        results |= json.loads(run_in_env(env, Path(__file__).with_name(f"in_{env}.py"), *files))
    return results


@pytest.mark.parametrize("peer", ["aim", "aim_default", "mst", "privbayes", "napsu_mq"])
def test_a_peer_keeps_the_schema_the_missing_values_and_a_strong_association(found, peer):
    copy = pd.read_json(io.StringIO(found[peer]))
    assert (len(copy), list(copy)) == (500, ["y", "x", "g", "k"])
    assert copy.k.isin(range(1, 10)).all() and copy.x.dropna().between(0, 4).all()
    assert copy.x.isna().mean() == pytest.approx(0.3, abs=0.1)
    assert copy.y[copy.g == "a"].mean() - copy.y[copy.g == "b"].mean() > 0.6


@pytest.mark.parametrize("peer", ["aim", "privbayes"])
def test_the_same_noise_gives_the_librarys_own_copy(found, peer):
    assert found[f"{peer} is the library's"]


def test_the_graphical_model_is_the_librarys_through_warm_starts(found):
    assert max(found["gaps"]) < 1e-7
    np.testing.assert_allclose(*np.transpose(found["sizes"]))


def test_privbayes_spends_its_whole_budget_and_no_more(found):
    assert found["share of rho that privbayes spends"] == pytest.approx(1, abs=1e-8)


def test_napsu_mqs_posterior_is_twinifys(found):
    assert np.ptp(np.diff(found["log densities"])) < 1e-6
    np.testing.assert_allclose(*found["gradients"], rtol=1e-5, atol=1e-5)


def test_napsu_mq_draws_from_its_posterior(found):
    assert found["copies differ"]
    assert stats.kstest(found["ranks of draws"], "uniform").pvalue > 0.001
