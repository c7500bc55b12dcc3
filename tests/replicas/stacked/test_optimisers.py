import pytest
import torch
from torch.testing import assert_close

from dipstick.replicas.stacked import Weights
from dipstick.replicas.stacked.devices import replayed
from dipstick.replicas.stacked.optimisers import Adam, RMSProp


@pytest.mark.parametrize(("betas", "decay"), [((0.9, 0.999), 0), ((0.5, 0.9), 0.1)])
def test_adam_equals_torchs_when_its_step_is_replayed(device, betas, decay):
    source = torch.Generator().manual_seed(0)
    start, *gradients = torch.randn(9, 3, 2, 4, generator=source, dtype=torch.float64).to(device)
    weights, expected = Weights([start]), start.clone()
    step = replayed(Adam(weights, 0.01, betas, decay).step, device)
    reference = torch.optim.Adam([expected], 0.01, betas, weight_decay=decay)
    for gradient in gradients:
        # The smallest gradients are of the size of Adam's floor.
        expected.grad = gradient * torch.tensor([1, 1e-3, 1e-8, 0], device=device)
        step(weights.pack([expected.grad]))
        reference.step()
        assert_close(weights.unpack(), [expected], rtol=1e-12, atol=1e-12)


def test_rmsprop_starts_from_a_mean_square_of_one():
    weights = Weights([torch.zeros(1, 1, 1)])
    optimiser = RMSProp(weights, rate=0.1)
    for gradient in (3.0, -1.0):
        optimiser.step(weights.pack([torch.full((1, 1, 1), gradient)]))
    assert weights.unpack()[0].item() == pytest.approx(-0.3 / 1.8**0.5 + 0.1 / 1.72**0.5)
