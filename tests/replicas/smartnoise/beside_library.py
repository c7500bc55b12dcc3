"""Run in the smartnoise env: train with the library, then give the fast engine the same draws.

Prints, as JSON, how far the two are apart, relative to the size of what is compared.
"""

import json
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import opacus
import torch
from snsynth import Synthesizer

from dipstick.replicas.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN
from dipstick.replicas.smartnoise.ctgan_draws import Chance
from dipstick.replicas.smartnoise.ctgans import DpctganRun, PatectganRun
from dipstick.replicas.smartnoise.gans import DpganRun, PateganRun
from dipstick.replicas.smartnoise.library import _transformer
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.synthesizers.protocol import Column

ROWS, SAMPLED, UPDATES = 3001, 60, 2
NUMBER, BINARY = Column("x", -2, 3), Column.categorical("b", 2)
DOMAINS = {
    "continuous": (NUMBER,) * 3,
    "binary": (BINARY,) * 3,
    "mixed": (BINARY, NUMBER, Column.categorical("c", 3)),
}


class Enough(Exception):
    """The generator has had its updates."""


def column_major(batch):
    return batch.detach().float().T[None].contiguous()


class Recording:
    """A library fit of a few updates and a sample, with all that was random about them."""

    def __init__(self, name, table, domain):
        self.draws = defaultdict(list)
        self.optimisers, self.starts, self.updates = [], [], 0
        options = {"verbose": False, "cuda": False} if "ctgan" in name else {}
        self.network = Synthesizer.create(name, epsilon=10.0, **options)
        with ExitStack() as stack:
            self._listen(stack)
            with suppress(Enough):
                rows = [tuple(row) for row in table.tolist()]
                self.network.fit(rows, transformer=_transformer(domain))
            self.training, self.draws = self.draws, defaultdict(list)
            self.sample = np.array(self.network.sample(SAMPLED), dtype=float)

    def _listen(self, stack):
        def spy(owner, name, note):
            original = getattr(owner, name)

            def wrapper(*arguments, **keywords):
                result = original(*arguments, **keywords)
                note(result, *arguments)
                return result

            stack.enter_context(patch.object(owner, name, wrapper))

        spy(torch.optim.Adam, "__init__", lambda _, optimiser, *__: self._built(optimiser))
        spy(opacus.PrivacyEngine, "_generate_noise", lambda z, *_: self._keep("noise", z.clone()))
        spy(torch.Tensor, "exponential_", lambda e, *_: self._keep("gumbel", -e.log()))
        # At the library's scale of 1,000, hardly a label would depend on the teachers' votes.
        laplace = np.random.laplace
        stack.enter_context(
            patch.object(np.random, "laplace", lambda scale, **k: laplace(scale=scale / 500, **k))
        )
        spy(np.random, "laplace", lambda z: self._keep("laplace", torch.tensor(z)))
        stack.enter_context(torch.nn.modules.module.register_module_forward_hook(self._called))

    def _keep(self, kind, value):
        self.draws[kind].append(value.detach())

    def _built(self, optimiser):
        self.optimisers.append(optimiser)
        self.starts.append([p.detach().clone() for p in optimiser.param_groups[0]["params"]])
        if optimiser.param_groups[0]["params"][0] is next(self.generator.parameters()):
            optimiser.register_step_post_hook(self._generator_stepped)

    def _generator_stepped(self, *_):
        self.updates += 1
        if self.updates == UPDATES:
            raise Enough

    def _called(self, module, inputs, output):
        kind = type(module).__name__
        if kind in ("Generator", "Discriminator"):
            self._keep(kind, inputs[0])
        elif kind == "Dropout":
            self._keep(kind, output != 0)

    @property
    def generator(self):
        return getattr(self.network, "generator", None) or self.network._generator

    def take(self, kind, count=1):
        """The next draws of a kind in training, as (count, features, rows)."""
        return torch.cat([column_major(self.training[kind].pop(0)) for _ in range(count)])

    def noise(self, network, sigma):
        """The standard normal noise of a batch's two private steps."""
        steps = [[self.training["noise"].pop(0)[None] for _ in network.shapes] for _ in range(2)]
        return torch.stack([network.pack(tensors) for tensors in steps], 1) / sigma

    def load(self, network, *which):
        """Start `network` from the weights of these optimisers."""
        network.flat.copy_(self.flat(network, [self.starts[i] for i in which]))

    @staticmethod
    def flat(network, models):
        return torch.cat([network.pack([t.detach().float()[None] for t in m]) for m in models])

    def compare(self, adam, *which, skip=()):
        """The distance between weight changes, and between Adam's averages."""
        network, theirs = adam.weights, [self.optimisers[i] for i in which]
        parameters = [optimiser.param_groups[0]["params"] for optimiser in theirs]
        start = self.flat(network, [self.starts[i] for i in which])
        wanted = torch.ones_like(start)
        for tensor in skip:
            network.unpack(wanted)[tensor].zero_()
        pairs = [(network.flat - start, self.flat(network, parameters) - start)]
        for ours, key in ((adam.mean, "exp_avg"), (adam.square, "exp_avg_sq")):
            states = [[o.state[p][key] for p in o.param_groups[0]["params"]] for o in theirs]
            pairs.append((ours, self.flat(network, states)))
        # The padding takes no part in a network, and the library has none.
        wanted[:, sum(network.sizes) :] = 0
        return max(distance(ours * wanted, theirs * wanted) for ours, theirs in pairs)


def distance(ours, theirs):
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def sample_distance(library, run, features):
    return distance(run.encoding.decode(features[:, :SAMPLED].numpy()), library.sample)


def small_sample_distance(library, run):
    latent = column_major(library.draws["Generator"][0])
    return sample_distance(library, run, run.generator.generate(0, latent))


def dpgan(library, run):
    library.load(run.critic, 0)
    library.load(run.generator, 1)
    for _ in range(UPDATES):
        _, real, _ = library.take("Discriminator", 3).split(1)
        run.step(library.take("Generator"), real, library.noise(run.critic, 3.5))
    return {
        "discriminator": library.compare(run.critic_adam, 0),
        "generator": library.compare(run.generator_adam, 1),
        "sample": small_sample_distance(library, run),
    }


def pategan(library, run):
    teachers = run.shards.teachers
    theirs = range(2, len(library.optimisers))
    library.load(run.generator, 0)
    library.load(run.student, 1)
    library.load(run.teachers, *theirs)
    for _ in range(UPDATES):
        for _ in range(5):
            latent = library.take("Generator", teachers)
            real = library.take("Discriminator", 2 * teachers)[::2]
            run.teacher_step(*(torch.cat(list(batches), 1)[None] for batches in (latent, real)))
        for _ in range(5):
            library.take("Discriminator", teachers + 1)
            run.student_step(library.take("Generator"), library.take("laplace") / 1000)
        library.take("Discriminator")
        run.generator_step(library.take("Generator"))
    return {
        "generator": library.compare(run.generator_adam, 0),
        "student": library.compare(run.student_adam, 1),
        "teachers": library.compare(run.teacher_adam, *theirs),
        "sample": small_sample_distance(library, run),
    }


# A bias before batch normalisation has no gradient; the library's follows its rounding errors.
IDLE_BIASES = (1, 5)


def gumbel(draws, encoding):
    parts = [column_major(draws["gumbel"].pop(0)) for _ in encoding.categorical]
    return torch.cat([torch.empty(1, 0, 500), *parts], 1)


def dpctgan(library, run):
    def inputs(passes):
        start = library.take("Generator")
        keep = library.take("Dropout", 2 * passes).view(1, passes, 2, 256, 500).byte()
        return Chance(start[:, :128], gumbel(library.training, run.encoding), keep), start[:, 128:]

    # The discriminator is not loaded: it must start from the library's weights by itself.
    library.load(run.generator, 0)
    for _ in range(UPDATES):
        _, real, _ = library.take("Discriminator", 3).split(1)
        run.critic_step(*inputs(2), real, library.noise(run.critic, 5))
        run.generator_step(*inputs(1))
    start = column_major(library.draws["Generator"][0])
    noise = gumbel(library.draws, run.encoding)
    features = run.generator.generate(0, start[:, :128], noise, start[:, 128:])
    return {
        "generator": library.compare(run.generator_adam, 0, skip=IDLE_BIASES),
        "discriminator": library.compare(run.critic_adam, 1),
        "sample": sample_distance(library, run, features),
    }


def patectgan(library, run):
    """The engine's own loop, given only the generator's start and NumPy's draws: it must find the
    discriminator's start, the latents, the Gumbel noise and the dropout masks by itself."""

    def conditions(*_):
        return library.take("Generator")[:, 128:]

    def with_rows(*_, shard):
        return conditions(), library.take("Discriminator", 2)[1:]

    def laplace(*_):
        library.take("Discriminator", run.teachers + 1)
        return library.take("laplace") / 1000

    (stack,) = run.stacks
    stack.streams = SimpleNamespace(laplace=laplace)
    stack.conditions = SimpleNamespace(
        draw=conditions,
        draw_with_rows=with_rows,
        draw_misread=lambda *_: column_major(library.draws["Generator"][0])[:, 128:, :SAMPLED],
    )
    library.load(stack.generator, 0)
    updates = run.updates()
    for _ in range(UPDATES):
        next(updates)
        library.take("Discriminator")
    assert len(library.optimisers) == 2 + run.teachers
    return {
        "generator": library.compare(stack.generator_adam, 0, skip=IDLE_BIASES),
        "student": library.compare(stack.student_adam, 1),
        "teachers": max(library.compare(a, 2 + i) for i, a in enumerate(stack.teacher_adams)),
        "sample": sample_distance(library, run, run.generate(0, SAMPLED, None)),
    }


CASES = {
    dpgan: (DPGAN, DpganRun),
    pategan: (PATEGAN, PateganRun),
    dpctgan: (DPCTGAN, DpctganRun),
    patectgan: (PATECTGAN, PatectganRun),
}


def main():
    distances = {}
    for case, (method, run) in CASES.items():
        for kind, domain in DOMAINS.items():
            rng = np.random.default_rng(0)
            columns = [
                rng.binomial(c.levels - 1, 0.6, ROWS) if c.levels else rng.normal(size=ROWS)
                for c in domain
            ]
            table = np.column_stack(columns).astype(float)
            np.random.seed(1)  # noqa: NPY002
            torch.manual_seed(1)
            # Opacus would reseed torch from the operating system.
            with patch("os.urandom", lambda size: b"\x01" * size):
                library = Recording(method.name, table, domain)
            encoding = Encoding.of(table, domain)
            encoded = encoding.encode(table)
            theirs = np.array(library.network._transformer.transform(table.tolist()), dtype=float)
            fast = run(method(), encoding, torch.from_numpy(encoded)[None], [rng])
            found = case(library, fast) | {"encoding": distance(encoded.T, theirs)}
            distances[f"{method.name} {kind}"] = found
    json.dump(distances, sys.stdout)


if __name__ == "__main__":
    main()
