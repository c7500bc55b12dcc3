import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from dipstick.papers.ganev.jobs import image_domain
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.replicas.image_gans import DPWGAN, PATEGAN2018, CalibratedDPWGAN, PrivatePATEGAN
from dipstick.replicas.image_gans.accountants import PoissonAccountant
from dipstick.replicas.image_gans.dpwgan import PADDING, DpWganRun, poisson_batch
from dipstick.replicas.image_gans.pategan_private import PrivatePateganRun
from dipstick.synthesizers.protocol import Column, Failure, Skip

DOMAIN = image_domain(12, 3)
SHARES = [0.5, 0.3, 0.2]
WGAN = {"width": 32, "critic_steps": 3, "batch": 32, "rate": 3e-3, "clamp": 0.1}


def bars(rows):
    """Class k lights pixels 4k to 4k + 3."""
    labels = np.repeat(np.arange(3), np.round(rows * np.array(SHARES)).astype(int))
    return np.column_stack([20 + 200 * np.eye(3)[labels].repeat(4, 1), labels])


def fit(method, epsilon, rows=600):
    plan = method.plan(DOMAIN, rows, Budget(epsilon, 1e-5), copies=1)
    ((_, _, model),) = method.fit([bars(rows)], DOMAIN, [plan], [Noise(np.random.default_rng(0))])
    return model


def agreement(model):
    """How often a row's brightest bar is its label's, and the classes' shares."""
    sample = model.sample(3000, np.random.default_rng(1))
    assert sample.shape == (3000, 13) and sample.min() >= 0 and sample.max() <= 255
    brightest = sample[:, :-1].reshape(-1, 3, 4).sum(2).argmax(1)
    return np.mean(brightest == sample[:, -1]), np.bincount(sample[:, -1].astype(int)) / 3000


@pytest.mark.parametrize(
    "method",
    [
        DPWGAN(epochs=120, **WGAN),
        PATEGAN2018(teachers=3, width=32, rounds=400, batch=32, rate=2e-3),
        PrivatePATEGAN(teachers=15, rounds=100, queries=64),
    ],
    ids=lambda method: method.name,
)
def test_without_noise_each_method_learns_pixels_and_labels_together(method):
    model = fit(method, math.inf)
    agreeing, shares = agreement(model)
    assert agreeing > 0.85
    assert shares == pytest.approx(SHARES, abs=0.15)
    assert (model.noise, model.spent_epsilon) == (0, math.inf)


def test_private_pategan_needs_many_teachers_to_outvote_its_noise():
    method = PrivatePATEGAN(teachers=500, rounds=100, queries=64)
    many, few = (fit(replace(method, teachers=k), 1, rows=10_000) for k in (500, 1))
    assert many.spent_epsilon == pytest.approx(1) and many.noise == few.noise
    assert agreement(many)[0] > 0.9 > agreement(few)[0]


def test_changing_a_row_changes_one_teacher_and_any_count_by_one_at_most():
    method, tables = PrivatePATEGAN(teachers=7, rounds=5, queries=64), [bars(60), bars(60)]
    tables[1][0] = [255] * 12 + [2]
    runs = [
        PrivatePateganRun(method, table, DOMAIN, Budget(1, 1e-5), np.random.default_rng(0))
        for table in tables
    ]
    gaps = []
    for _ in range(20):
        fakes = [run._rows(*(part[0] for part in run.draw(run.streams, 64))) for run in runs]
        first, second = (run.consult_teachers(f) for run, f in zip(runs, fakes, strict=True))
        gaps.append(int((first - second).abs().max()))
    assert max(gaps) == 1
    assert (runs[0].teachers.weights != runs[1].teachers.weights).flatten(1).any(1).sum() == 1


def test_only_the_votes_lead_from_the_data_to_the_private_generator(monkeypatch):
    monkeypatch.setattr(PrivatePateganRun, "consult_teachers", lambda *_: torch.arange(64) % 8)
    method = PrivatePATEGAN(teachers=7, rounds=5, queries=64)
    samples = []
    for table in bars(60), np.zeros((60, 13)):
        plan, noise = method.plan(DOMAIN, 60, Budget(1, 1e-5), 1), Noise(np.random.default_rng(0))
        ((_, _, model),) = method.fit([table], DOMAIN, [plan], [noise])
        samples.append(model.sample(50, np.random.default_rng(1)))
    np.testing.assert_array_equal(*samples)


def test_dpwgan_underspends_or_stops_and_its_calibrated_form_spends_all():
    options = WGAN | {"epochs": 2}
    original, calibrated = fit(DPWGAN(**options), 5), fit(CalibratedDPWGAN(**options), 5)
    accountant = PoissonAccountant(Budget(5, 1e-5), 32 / 600)
    assert original.spent_epsilon == accountant.spent(multiplier=3 / 2, steps=36) < 2
    assert 4.97 < calibrated.spent_epsilon <= 5 and calibrated.rounds == 12

    stopped = fit(DPWGAN(**options), 1)
    assert stopped.rounds < 12 and stopped.spent_epsilon <= 1
    assert accountant.spent(3 / 2, 3 * (stopped.rounds + 1)) > 1
    assert isinstance(fit(DPWGAN(**options), 1, rows=50), Failure)


def test_the_originals_stop_shortens_training_and_leaves_the_noise():
    method = DPWGAN(epochs=2, **WGAN)
    whole, stopped = fit(method, 0.5), fit(replace(method, original_stop=True), 0.5)
    assert (whole.rounds, stopped.rounds) == (12, 3) and stopped.noise == whole.noise
    assert stopped.spent_epsilon < whole.spent_epsilon <= 0.5


def test_poisson_batches_take_each_row_independently():
    rng = np.random.default_rng(0)
    batches = [poisson_batch(rng, 40, 10, padded=True) for _ in range(4000)]
    assert len(set(map(len, batches))) == 1
    taken = np.array([np.bincount(batch[batch != PADDING], minlength=40) for batch in batches])
    assert taken.max() == 1
    assert taken.mean(0) == pytest.approx(np.full(40, 0.25), abs=0.03)
    assert taken.sum(1).var() == pytest.approx(40 * 0.25 * 0.75, rel=0.1)


def test_each_step_of_dpwgans_critic_gets_a_poisson_batch_and_fresh_standard_noise():
    method, calls = DPWGAN(**WGAN), []
    run = DpWganRun(method, bars(600), DOMAIN, Budget(5, 1e-5), np.random.default_rng(0))
    run._critic_step = lambda rows, _, noise: calls.append((len(rows), noise.numpy()[0]))
    for _ in range(200):
        run.train_critic()
    sizes, noise = map(np.array, zip(*calls, strict=True))
    assert len(sizes) == 200 * method.critic_steps
    assert (sizes.mean(), sizes.var()) == pytest.approx((32, 32 * (1 - 32 / 600)), rel=0.2)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-3
    # No direction lacks noise: the spectrum stays within Marchenko and Pastur's edges.
    spread = np.linalg.svd(noise[:, ::4], compute_uv=False) / np.sqrt(len(noise))
    assert np.abs(spread - 1).max() < 1.1 * np.sqrt(len(spread) / len(noise))


def test_plans_skip_what_cannot_be_trained():
    budget = Budget(5, 1e-5)
    assert DPWGAN().plan(DOMAIN, 50_000, budget, 1).steps == 1562
    assert isinstance(DPWGAN().plan(DOMAIN, 20, budget, 1), Skip)
    assert isinstance(DPWGAN().plan((Column("a", 0, 1), Column("b", 0, 1)), 999, budget, 1), Skip)
    assert not PATEGAN2018.private and PATEGAN2018.guarantee.startswith("None")
