import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

from dipstick.experiment.fidelity import Fidelity
from dipstick.schemas.schema import load_schema

SCHEMA = load_schema(
    {
        "fields": [
            {"name": "x", "type": "number", "constraints": {"minimum": 0, "maximum": 1}},
            {"name": "g", "type": "string", "constraints": {"enum": ["a", "b", "c"]}},
            {"name": "y", "type": "boolean"},
        ]
    }
)


def draw(seed, rows=3000):
    rng = np.random.default_rng(seed)
    x = rng.choice([0.1, 0.3, 0.7, np.nan], rows)
    g = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    return np.column_stack([x, g, rng.random(rows) < 0.2 + 0.3 * g])


def test_errors_are_total_variation_distances_with_missing_as_a_bin():
    original, copy = draw(1), draw(2, 500).astype(np.float32)
    found = Fidelity(SCHEMA, draw(0), "y", ["g"]).of(copy, original)
    frames = [pd.DataFrame(table.astype(float)).fillna(-1).round(3) for table in (original, copy)]
    for order, name in enumerate(["one_way_error", "two_way_error"], 1):
        distances = []
        for columns in itertools.combinations(range(3), order):
            real, made = (frame.value_counts(list(columns), normalize=True) for frame in frames)
            distances.append(real.sub(made, fill_value=0).abs().sum() / 2)
        assert found[name] == pytest.approx(np.mean(distances))
    assert found["share[g=c]"] == pytest.approx(np.mean(copy[:, 1] == 2))


def test_the_classifier_learns_from_the_copy_and_is_tested_on_the_population():
    population, copy = draw(0), draw(1)
    copy[:, 0] = np.nan
    reversed_copy = np.column_stack([copy[:, :2], 1 - copy[:, 2]])
    fidelity, best = Fidelity(SCHEMA, population, "y"), roc_auc_score(*population.T[[2, 1]])
    assert fidelity.of(copy, copy)["classifier_auc"] == pytest.approx(best, abs=0.02)
    assert fidelity.of(reversed_copy, copy)["classifier_auc"] == pytest.approx(1 - best, abs=0.02)


def test_the_classifier_agrees_with_scikit_learn():
    population, copy = draw(0), draw(1)
    train, test = (pd.get_dummies(pd.DataFrame(t[:, :2].astype(str))) for t in (copy, population))
    scores = RidgeClassifier(alpha=3).fit(train, copy[:, 2]).decision_function(test)
    found = Fidelity(SCHEMA, population, "y").of(copy, copy)["classifier_auc"]
    assert found == pytest.approx(roc_auc_score(population[:, 2], scores), abs=1e-3)


@pytest.mark.parametrize(("target", "cause"), [("x", "has none"), ("g", "two levels"), ("z", "z")])
def test_a_target_must_be_a_binary_column(target, cause):
    with pytest.raises(ValueError, match=cause):
        Fidelity(SCHEMA, draw(0), target)
