import numpy as np
import pytest
import torch

from dipstick.replicas.stacked.layers import LeakyRelu, Perceptron
from dipstick.replicas.stacked.pate import Shards, count_votes, noisy_labels
from dipstick.replicas.stacked.streams import streams_for


@pytest.mark.parametrize(("rows", "teachers"), [(40, 4), (43, 4), (9, 1)])
def test_a_teacher_sees_all_of_its_shard_and_nothing_else(device, rows, teachers):
    streams = streams_for(np.random.default_rng(0).spawn(100), device)
    batches = Shards(rows, teachers, device).batches(streams, 5)
    for teacher, shard in enumerate(np.array_split(np.arange(rows), teachers)):
        assert batches[:, teacher].unique().tolist() == shard.tolist()
    assert (batches.sort().values.diff() > 0).all()


def test_each_model_counts_its_own_teachers_votes():
    thresholds = torch.tensor([0.0, 1, 2, 10, 11, 12]).view(6, 1, 1)
    teachers = Perceptron([torch.ones(6, 1, 1), -thresholds], LeakyRelu(0))
    batch = torch.tensor([[[-1, 0.5, 1.5, 9]], [[9, 10.5, 13, 11.5]]])
    assert count_votes(teachers, batch).tolist() == [[[0, 1, 2, 3]], [[0, 1, 3, 2]]]


def test_a_label_needs_more_than_half_the_teachers():
    labels = noisy_labels(torch.tensor([5, 6, 0, 10]), 10, torch.tensor([0, 0, 5.5, -5.5]))
    assert labels.tolist() == [0, 1, 1, 0]
