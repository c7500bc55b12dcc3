import json

import pytest

SCRIPT = """
import json, numpy as np
from dipstick.privacy.budget import Budget
from dipstick.replicas.mst import MST
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.protocol import Column

rng = np.random.default_rng(0)
a = rng.random(5000) < 0.6
table, domain = np.c_[a, 2 * a].astype(float), (Column.categorical("a", 2), Column("b", -4, 4))
plan = MST().plan(domain, 5000, Budget(50, 1e-6), 5)
((_, _, model),) = MST().fit([table], domain, [plan], [Noise(rng)])
copy = model.sample(5000, rng)
print(json.dumps([sorted(set(copy[:, 0])), copy[:, 0].mean(), np.corrcoef(copy.T)[0, 1]]))
"""


@pytest.mark.workflow
def test_mst_returns_level_codes_and_keeps_a_pair(run_in_env):
    levels, share, correlation = json.loads(run_in_env("smartnoise", "-c", SCRIPT))
    assert levels == [0, 1]
    assert share == pytest.approx(0.6, abs=0.03)
    assert correlation > 0.9
