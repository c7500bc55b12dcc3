import pytest
import torch

from dipstick.replicas.compiled.optimisers import CompiledAdam, CompiledRMSProp
from dipstick.replicas.stacked import Weights
from dipstick.replicas.stacked.optimisers import Adam, RMSProp


@pytest.mark.parametrize(
    ("kinds", "options"),
    [
        ((CompiledAdam, Adam), (0.1, (0.5, 0.9))),
        ((CompiledRMSProp, RMSProp), (0.1,)),
    ],
)
def test_compiled_optimisers_take_torchs_steps(kinds, options):
    ours, theirs = (kind(Weights([torch.ones(1, 9, 5)]), *options) for kind in kinds)
    for gradient in torch.randn(20, 1, 48, generator=torch.Generator().manual_seed(0)):
        ours.step(gradient.clone())
        theirs.step(gradient)
    torch.testing.assert_close(ours.weights.flat, theirs.weights.flat)
