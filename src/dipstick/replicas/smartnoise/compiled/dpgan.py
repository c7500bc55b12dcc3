"""DPGAN, compiled."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import draws
from dipstick.replicas.compiled.kernels import kernel
from dipstick.replicas.compiled.optimisers import Learner, adam_step, learner
from dipstick.replicas.smartnoise import DPGAN
from dipstick.replicas.smartnoise.compiled import discriminator, generator
from dipstick.replicas.smartnoise.dpgan import BATCH, DpganRun
from dipstick.replicas.smartnoise.encoding import Encoding
from dipstick.replicas.smartnoise.gan_networks import LATENT


@kernel
def _slope(logits: np.ndarray, label: float32, weight: float32) -> np.ndarray:
    """Each row's slope of cross-entropy, times a weight."""
    slope = np.empty_like(logits)
    for row in range(len(logits)):
        slope[row] = weight * discriminator.cross_entropy_slope(logits[row], label)
    return slope


@kernel
def _train(
    maker: Learner,
    critic: Learner,
    data: np.ndarray,
    deck: np.ndarray,
    stream: np.ndarray,
    deviation: float32,
    shape: tuple[int, int],
    steps: tuple[int, int],
) -> None:
    """`DpganRun.step` for a range of steps. `shape` is that of a batch of latents."""
    (features, rows), flat, share = shape, critic[0], float32(1 / shape[1])
    for step in range(*steps):
        real = draws.deal(stream, data, deck[step % (len(deck) // rows) * rows :], rows)
        fake, stages = generator.forward(maker[0], draws.normal(stream, features, rows), len(data))
        noise = draws.normal(stream, np.int64(2), len(flat))
        for label in range(2):
            logits, inputs = discriminator.forward(flat, real if label else fake)
            deltas = discriminator.backward(
                flat, inputs, _slope(logits, float32(label), float32(1))
            )
            discriminator.clip(inputs, deltas)
            gradient = discriminator.gradient(flat, inputs, deltas)
            for i in range(len(flat)):
                gradient[i] = share * (gradient[i] + deviation * noise[label, i])
            adam_step(critic, gradient, 2 * step + label + 1)
        logits, inputs = discriminator.forward(flat, fake)
        slope = discriminator.input_slope(flat, inputs, _slope(logits, float32(1), share))
        adam_step(maker, generator.gradient(maker[0], stages, slope), step + 1)


class CompiledDpgan(DpganRun):
    def __init__(
        self, method: DPGAN, encoding: Encoding, data: Tensor, rngs: Sequence[np.random.Generator]
    ) -> None:
        super().__init__(method, encoding, data, rngs)
        self.draws = [draws.new_stream(rng) for rng in rngs]
        self.decks = [np.arange(data.shape[2]) for _ in rngs]

    def train(self, stretches: Iterable[tuple[int, int]]) -> Iterator[None]:
        deviation, data = float32(self.deviation), self.data.numpy()
        for stretch in stretches:
            for model, own in enumerate(zip(data, self.decks, self.draws, strict=True)):
                maker = learner(self.generator_adam, model)
                critic = learner(self.discriminator_adam, model)
                _train(maker, critic, *own, deviation, (LATENT, BATCH), stretch)
            yield


fit = CompiledDpgan.fit
