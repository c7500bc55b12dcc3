"""Conditions and matching rows, against the laws that the library's sampler implies."""

import numpy as np
import pytest
import torch

from dipstick.replicas.smartnoise.ctgan_draws import Conditions, masks
from dipstick.replicas.smartnoise.training import Encoding
from dipstick.replicas.stacked.streams import streams_for
from dipstick.synthesizers.protocol import Column

# The last column numbers the rows. The first shard, rows 0 to 4, has no "b = 0".
DOMAIN = (Column.categorical("a", 2), Column.categorical("b", 2), Column("row", -10, 10))
TABLE = np.array([[0, 0, 1, 1, 1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, 0, 0, 0, 0, 1], range(10)]).T
MODELS = 40


@pytest.fixture
def drawing(device):
    encoding = Encoding.of(TABLE, DOMAIN)
    data = torch.from_numpy(encoding.encode(TABLE)).to(device).expand(MODELS, -1, -1)
    streams = streams_for(np.random.default_rng(0).spawn(MODELS), device)
    return Conditions(data, encoding, shards=2), streams


@pytest.mark.parametrize(
    ("shard", "matching"),
    [(0, [[0, 1], [2, 3, 4], range(5), range(5)]), (1, [range(5, 10)] * 2 + [range(5, 9), [9]])],
)
def test_real_rows_match_their_condition_if_the_shard_can(drawing, shard, matching):
    conditions, streams = drawing
    for_fakes, real = (t.cpu() for t in conditions.draw_with_rows(streams, shard))
    for_real, rows = real[:, 5:], (real[:, 4] * 10).round().long()
    assert for_fakes.mean((0, 2)).tolist() == pytest.approx([0.1, 0.4, 0.2, 0.3], abs=0.015)
    assert torch.equal(for_real.sum(2), for_fakes.sum(2))
    assert not torch.equal(for_real, for_fakes)
    for category, expected in enumerate(matching):
        found, counts = rows[for_real[:, category] == 1].unique(return_counts=True)
        assert found.tolist() == list(expected)
        assert (counts / counts.sum()).numpy() == pytest.approx(1 / len(found), abs=0.04)


def test_pate_ctgan_samples_every_condition_by_the_first_columns_frequencies(drawing, device):
    conditions, _ = drawing
    drawn = conditions.draw_misread(streams_for([np.random.default_rng(0)], device), 20_000, 3)
    assert drawn.mean((0, 2)).tolist() == pytest.approx([0.1, 0.4, 0.1, 0.4], abs=0.015)


def test_blurred_frequencies_vary_as_two_sided_geometric_noise_does(device):
    table = np.repeat([[0], [1]], [4000, 6000], 0)
    encoding, rngs = Encoding.of(table, DOMAIN[:1]), np.random.default_rng(0).spawn(400)
    data = torch.from_numpy(encoding.encode(table)).to(device).expand(len(rngs), -1, -1)
    conditions = Conditions(data, encoding)
    conditions.blur(300, rngs)
    shares = conditions.draw(streams_for(rngs, device), 4000)[:, 1].mean(1)
    # Each count's noise has variance 2 · 300², and the draws add the binomial's.
    variance = 2 * 0.03**2 * (0.4**2 + 0.6**2) + 0.24 / 4000
    assert float(shares.mean()) == pytest.approx(0.6, abs=0.005)
    assert float(shares.var()) == pytest.approx(variance, rel=0.3)


@pytest.mark.parametrize("earlier", [0, 1])
def test_the_masks_are_torchs_dropout_and_leave_its_stream_in_step(earlier):
    def dropout(source, *shape):
        return torch.empty(shape).bernoulli_(0.5, generator=source).byte()

    def drawn(reader):
        source = torch.Generator().manual_seed(0)
        torch.rand(earlier, generator=source)
        return [
            (reader(source, 2, size), torch.randn(19, generator=source))
            for size in (156, 0, 1, 5000)
        ]

    torch.testing.assert_close(drawn(masks), drawn(dropout), rtol=0, atol=0)
