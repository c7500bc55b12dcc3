"""Training lengths against smartnoise-synth's own accountants, at every ε of the paper's grid."""

import json

import pytest

from dipstick.privacy.budget import Budget
from dipstick.replicas.smartnoise import dpsgd_epochs, dpsgd_epsilon, pate_rounds

ROWS, DELTA = 10_000, 1e-6
SHARES = [total / 5 for total in (0.005, 0.05, 0.5, 2.5, 5, 8, 10, 50, 250, 5e6)]
DPSGD = {"dpgan": (64, 3.5, 1000), "dpctgan": (500, 5.0, 300)}

OPACUS = """
import json, sys, opacus, torch
rows, delta, batch, sigma, epochs = json.loads(sys.argv[1])
engine = opacus.PrivacyEngine(
    torch.nn.Linear(1, 1), batch_size=batch, sample_size=rows, noise_multiplier=sigma,
    max_grad_norm=1.0, alphas=[tenths / 10 for tenths in range(11, 110)] + [*range(12, 64)],
)
spent = {}
for epoch in epochs:
    engine.steps = 2 * epoch * (rows // batch)
    spent[epoch] = engine.get_privacy_spent(delta)[0]
print(json.dumps(spent))
"""

# The votes of a batch are unanimous, tied and everything between: they must make no difference.
MOMENTS = """
import json, math, sys, torch
from snsynth.pytorch.nn.privacy_utils import moments_acc
delta, shares = json.loads(sys.argv[1])
orders, rounds = torch.arange(1, 101), {}
for teachers, batch in ((10, 64), (11, 500)):
    votes = (torch.arange(batch) % (teachers + 1)).double()[:, None]
    a_round = 5 * moments_acc(teachers, votes, 1e-3, orders)
    spent = ((torch.arange(30_000)[:, None] * a_round - math.log(delta)) / orders).min(1).values
    rounds[batch] = [int((spent <= share).sum()) for share in shares]
print(json.dumps(rounds))
"""


@pytest.mark.workflow
@pytest.mark.parametrize("name", DPSGD)
def test_epochs_equal_those_that_opacus_lets_start(run_in_env, name):
    batch, sigma, most = DPSGD[name]
    stops = [dpsgd_epochs(Budget(share, DELTA), ROWS, batch, sigma, most) for share in SHARES]
    asked = sorted({*stops, *(stop - 1 for stop in stops if stop)})
    reply = run_in_env("smartnoise", "-c", OPACUS, json.dumps([ROWS, DELTA, batch, sigma, asked]))
    spent = {int(epochs): epsilon for epochs, epsilon in json.loads(reply).items()}
    for share, stop in zip(SHARES, stops, strict=True):
        assert stop == 0 or spent[stop - 1] <= share
        assert stop == most or spent[stop] > share
    for epochs, epsilon in spent.items():
        ours = dpsgd_epsilon(2 * epochs * (ROWS // batch), batch / ROWS, sigma, DELTA)
        assert ours == pytest.approx(epsilon, rel=1e-6)


@pytest.mark.workflow
def test_rounds_equal_those_that_the_moments_accountant_lets_start(run_in_env):
    shares = SHARES[:-1]  # The paper stops the PATE methods at a total of 250.
    theirs = json.loads(run_in_env("smartnoise", "-c", MOMENTS, json.dumps([DELTA, shares])))
    for batch in (64, 500):
        ours = [pate_rounds(Budget(share, DELTA), 5 * batch, 1e-3) for share in shares]
        assert ours == theirs[str(batch)]


def test_training_lengths_on_the_grid():
    budgets = [Budget(share, DELTA) for share in SHARES]
    lengths = {
        **{name: [dpsgd_epochs(b, ROWS, *DPSGD[name]) for b in budgets] for name in DPSGD},
        "pategan": [pate_rounds(budget, 320, 1e-3) for budget in budgets[:-1]],
        "patectgan": [pate_rounds(budget, 2500, 1e-3) for budget in budgets[:-1]],
    }
    assert lengths == {
        "dpgan": [0, 0, 0, 12, 45, 107, 162, 1000, 1000, 1000],
        "dpctgan": [0, 0, 0, 4, 12, 28, 43, 300, 300, 300],
        "pategan": [0, 0, 0, 7, 28, 69, 106, 2108, 28_270],
        "patectgan": [0, 0, 0, 1, 4, 9, 14, 270, 3619],
    }
