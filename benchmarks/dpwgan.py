"""Time a step of DP-WGAN's critic beside plain Opacus loops. Usage: dpwgan.py OUT.csv

Every loop takes a Poisson batch of 64 expected rows, generates 64 fakes, clips each row's gradient
in the full-size critic, adds noise, steps RMSProp and clamps the weights, on one core. Opacus's
ghost mode cannot clip by tensor, so both of its modes clip the whole gradient, which is no slower.
"""

import csv
import statistics
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import opacus
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from dipstick.files import atomic
from dipstick.papers.ganev.jobs import image_domain
from dipstick.privacy.budget import Budget
from dipstick.replicas.image_gans import DPWGAN
from dipstick.replicas.image_gans.dpwgan import LATENTS, LEAK, DpWganRun

ROWS, PIXELS, CLASSES = 10_000, 784, 10
METHOD = DPWGAN()
TARGETS = {"hooks": 5, "ghost": 1}
"""How many times faster than each of Opacus's modes the step should be; hooks is its default."""
TURNS, SECONDS_A_TURN = 7, 0.5


class SignedMean(nn.Module):
    """The critic's loss, as a criterion whose `reduction` Opacus's ghost mode can switch."""

    reduction = "mean"

    def forward(self, scores: torch.Tensor, signs: torch.Tensor) -> torch.Tensor:
        losses = scores[:, 0] * signs
        return losses.mean() if self.reduction == "mean" else losses


def opacus_step(real: torch.Tensor, noise: float, mode: str) -> Callable[[], None]:
    def network(inputs: int, outputs: int) -> nn.Module:
        hidden = nn.Linear(inputs, METHOD.width), nn.LeakyReLU(LEAK)
        return nn.Sequential(*hidden, nn.Linear(METHOD.width, outputs))

    generator, critic = network(LATENTS, PIXELS + CLASSES), network(PIXELS + CLASSES, 1)
    critic, optimiser, *wrapped, loader = opacus.PrivacyEngine().make_private(
        module=critic,
        optimizer=torch.optim.RMSprop(critic.parameters(), METHOD.rate, alpha=0.9),
        criterion=SignedMean(),
        data_loader=DataLoader(TensorDataset(real), METHOD.batch),
        noise_multiplier=noise,
        max_grad_norm=1.0,
        grad_sample_mode=mode,
    )
    criterion = wrapped[0] if wrapped else SignedMean()
    batches = (batch for _ in range(METHOD.epochs) for (batch,) in loader)

    def step() -> None:
        batch = next(batches)
        with torch.no_grad():
            logits = generator(torch.randn(METHOD.batch, LATENTS))
            fakes = torch.cat([logits[:, :PIXELS].sigmoid(), logits[:, PIXELS:].softmax(1)], 1)
        signs = torch.cat([-torch.ones(len(batch)), torch.ones(len(fakes))])
        optimiser.zero_grad()
        criterion(critic(torch.cat([batch, fakes])), signs).backward()
        optimiser.step()
        for tensor in critic.parameters():
            tensor.data.clamp_(-METHOD.clamp, METHOD.clamp)

    return step


def milliseconds(call: Callable[[], None], steps_a_call: int) -> float:
    start, steps = time.process_time(), 0
    while (elapsed := time.process_time() - start) < SECONDS_A_TURN:
        call()
        steps += steps_a_call
    return 1000 * elapsed / steps


def main(output: str) -> None:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "Secure RNG turned off|Full backward hook is firing")
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(256, size=(ROWS, PIXELS)), np.arange(ROWS) % CLASSES])
    run = DpWganRun(METHOD, table, image_domain(PIXELS, CLASSES), Budget(5, 1e-5), rng)
    steps = {"dipstick": (run.train_critic, METHOD.critic_steps)}
    steps |= {mode: (opacus_step(run.real, run.noise, mode), 1) for mode in TARGETS}

    # The loops take turns, so that a busy machine slows all alike. The first turn warms them up.
    turns = [{name: milliseconds(*step) for name, step in steps.items()} for _ in range(TURNS + 1)]
    median = {name: statistics.median(turn[name] for turn in turns[1:]) for name in steps}
    with atomic(output) as scratch, scratch.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["opacus", "mode", "opacus_ms", "dipstick_ms", "speedup", "target", "met"])
        for mode, target in TARGETS.items():
            speedup = median[mode] / median["dipstick"]
            figures = (f"{value:.1f}" for value in (median[mode], median["dipstick"], speedup))
            writer.writerow([opacus.__version__, mode, *figures, target, speedup >= target])


if __name__ == "__main__":
    main(sys.argv[1])
