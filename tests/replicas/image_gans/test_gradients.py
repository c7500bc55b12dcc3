"""The hand-written gradients against autograd, on the losses that their docstrings state."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, leaky_relu

from dipstick.papers.ganev.jobs import image_domain
from dipstick.privacy.budget import Budget
from dipstick.replicas.image_gans import DPWGAN, PATEGAN2018, PrivatePATEGAN
from dipstick.replicas.image_gans import pategan_private as private
from dipstick.replicas.image_gans.dpwgan import LATENTS, PADDING, DpWganRun
from dipstick.replicas.image_gans.pategan_2018 import Pategan2018Run
from dipstick.replicas.image_gans.runs import by_rows

PIXELS, CLASSES, BATCH = 12, 3, 5


def start(kind, method, epsilon):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.integers(256, size=(60, PIXELS)), rng.integers(CLASSES, size=60)])
    return kind(method, table, image_domain(PIXELS, CLASSES), Budget(epsilon, 1e-5), rng)


def leaves(network):
    return [tensor[0].clone().requires_grad_() for tensor in network.unpack()]


def forward(tensors, batch, activation):
    for weight, bias in zip(tensors[:-2:2], tensors[1:-2:2], strict=True):
        batch = activation(weight @ batch + bias)
    return tensors[-2] @ batch + tensors[-1]


def assert_gradient(network, flat, expected):
    for ours, theirs in zip(network.unpack(flat), expected, strict=True):
        torch.testing.assert_close(ours[0], theirs, rtol=1e-4, atol=1e-5)


def wgan_fakes(generator, latents):
    output = forward(generator, latents[0], leaky_relu)
    return torch.cat([output[:PIXELS].sigmoid(), output[PIXELS:].softmax(0)])


@pytest.mark.parametrize("epsilon", [5, math.inf])
def test_dpwgan_critic_clips_each_tensor_of_each_row_and_ignores_padding(epsilon):
    run = start(DpWganRun, DPWGAN(width=8, epochs=1, critic_steps=1, batch=BATCH), epsilon)
    run.critic.flat.copy_(run.streams.normal(run.critic.flat.shape[1]) / 3)
    latents, noise = (
        run.streams.normal(LATENTS, BATCH),
        run.streams.normal(run.critic.flat.shape[1]),
    )
    critic = leaves(run.critic)
    fakes = wgan_fakes(leaves(run.generator), latents).detach()

    expected = [run.noise * draws[0] for draws in run.critic.unpack(noise)]
    for sign, rows in (-1, run.real[[3, 7, 20]]), (1, fakes.T):
        for row in rows:
            score = sign * forward(critic, row[:, None], leaky_relu).sum()
            for total, gradient in zip(expected, torch.autograd.grad(score, critic), strict=True):
                total += gradient / (max(1, gradient.norm()) if epsilon < math.inf else 1)

    made = run.as_fakes(by_rows(run.generator, latents))
    ours = run.critic_gradient(torch.tensor([3, 7, 20, PADDING, PADDING, PADDING]), made, noise)
    assert run.noise == (3 if epsilon == 5 else 0)
    assert_gradient(run.critic, ours, [total / BATCH for total in expected])


def test_dpwgan_generator():
    run = start(DpWganRun, DPWGAN(width=8, batch=BATCH, clamp=1), math.inf)
    run.critic.flat.mul_(10)
    latents, generator = run.streams.normal(LATENTS, BATCH), leaves(run.generator)
    loss = -forward(leaves(run.critic), wgan_fakes(generator, latents), leaky_relu).mean()
    expected = torch.autograd.grad(loss, generator)
    assert_gradient(run.generator, run.generator_gradient(latents), expected)


@pytest.mark.parametrize(("penalty", "weight"), [(10, 10), ("teachers", 3)])
def test_pategan_2018_critic_and_generator(penalty, weight):
    method = PATEGAN2018(width=8, batch=BATCH, teachers=3, penalty=penalty)
    run = start(Pategan2018Run, method, epsilon=method.noise_scale)
    streams, critic, generator = run.streams, leaves(run.critic), leaves(run.generator)
    rows, uniform = streams.integers(60, BATCH), streams.uniform(run.latents, BATCH)
    mix, noise = streams.uniform(1, BATCH), streams.normal(1, 2 * BATCH)
    real, fakes = run.real[rows[0]].T, forward(generator, 2 * uniform[0] - 1, torch.tanh).sigmoid()

    called_real = (torch.arange(2 * BATCH) < BATCH) + noise[0] > 0.5
    assert (called_real != (torch.arange(2 * BATCH) < BATCH)).any()
    scores = forward(critic, torch.cat([real, fakes], 1), torch.relu)
    mixed = mix[0] * real + (1 - mix[0]) * fakes
    (slope,) = torch.autograd.grad(
        forward(critic, mixed, torch.relu).sum(), mixed, create_graph=True
    )
    loss = (scores * ~called_real - scores * called_real).mean()
    loss += weight * ((slope.square().sum(0) + 1e-8).sqrt() - 1).square().mean()
    expected = torch.autograd.grad(loss, critic, retain_graph=True)
    ours = run.critic_gradient(rows[0], run._fakes(uniform), mix[0].T, called_real[0])
    assert_gradient(run.critic, ours, expected)

    expected = torch.autograd.grad(-forward(critic, fakes, torch.relu).mean(), generator)
    assert_gradient(run.generator, run.generator_gradient(uniform), expected)


def test_private_generator_and_discriminators():
    run = start(private.PrivatePateganRun, PrivatePATEGAN(teachers=4, queries=8), math.inf)
    run.generator.flat.copy_(run.streams.normal(run.generator.flat.shape[1]))
    run.student.weights = run.streams.normal(CLASSES, PIXELS + 1)
    by_class, common, classes = generator = leaves(run.generator)
    means, shares = (by_class + common).sigmoid(), (private.CLASS_PACE * classes[:, 0]).softmax(0)
    constant = torch.full((1, CLASSES), private.CONSTANT)
    typical = private.Batch(torch.cat([means - means.detach(), constant]), torch.eye(CLASSES))
    expected = torch.autograd.grad(-(shares * run.student.logits(typical)).sum(), generator)
    assert_gradient(run.generator, run.generator_gradient(), expected)

    rows = private.Batch(run.streams.normal(PIXELS + 1, 9)[0], run.real[:9, PIXELS:].T)
    targets = run.streams.coins(9).float()
    logits = private.Discriminators(run.student.weights.requires_grad_(), 1, 1).logits(rows)
    loss = binary_cross_entropy_with_logits(logits, targets)
    (expected,) = torch.autograd.grad(-loss, run.student.weights)
    torch.testing.assert_close(run.student.ascent(rows, targets - logits.sigmoid()), expected)


@pytest.mark.parametrize(
    ("epsilon", "flipped"), [(0.5, 0.354), (1, 0.227), (5, 0.0001), (math.inf, 0)]
)
def test_pategan_2018_flips_indicators_as_often_as_its_noise_says(epsilon, flipped):
    run, calls = start(Pategan2018Run, PATEGAN2018(width=8, teachers=200, batch=50), epsilon), []
    run._critic_step = lambda *draws: calls.append(draws[-1])
    run.train_round()
    called_real = torch.stack(calls).view(200, 2, 50).float().mean((0, 2))
    assert called_real.tolist() == pytest.approx([1 - flipped, flipped], abs=0.015)


def test_teachers_learn_and_vote_alike_by_class_and_at_once():
    method = PrivatePATEGAN(teachers=7, queries=8)
    one, other = runs = [start(private.PrivatePateganRun, method, 5) for _ in range(2)]
    for run in runs:
        run.generator.flat.copy_(run.streams.normal(run.generator.flat.shape[1]))
    for queries in 8, 1, 20:
        fakes = one._rows(*(drawn[0] for drawn in one.draw(one.streams, queries)))
        (rows,) = one.shards.batches(one.streams, 5)
        votes = one.teach_by_class(fakes, rows)
        assert votes.equal(other.teach_at_once(fakes, rows))
        torch.testing.assert_close(one.teachers.weights, other.teachers.weights)
    assert len(votes.unique()) > 2


def test_a_pixel_is_the_share_of_heads_in_four_tosses():
    run = start(private.PrivatePateganRun, PrivatePATEGAN(teachers=7), 5)
    run.generator.unpack()[1].fill_(math.log(1 / 3))
    pixels, _ = run.draw(run.streams, 2000)
    shares = (4 * pixels).long().flatten().bincount() / pixels.numel()
    assert shares.tolist() == pytest.approx(np.array([81, 108, 54, 12, 1]) / 256, abs=0.01)
