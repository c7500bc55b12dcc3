"""The private PATE-GAN's loops that numba compiles, each in the place of many passes by torch."""

import numpy as np
import torch
from numpy import float32
from torch import Tensor

from dipstick.replicas.compiled import kernel


@kernel
def _heads(tosses: np.ndarray, chances: np.ndarray) -> None:
    """Overwrite each chance with the share of its uniform `tosses` that fall below it."""
    counts = np.empty(chances.shape[1], float32)
    for pixel in range(len(chances)):
        counts[:] = 0
        for toss in range(len(tosses)):
            for row in range(len(counts)):
                counts[row] += float32(tosses[toss, pixel, row] < chances[pixel, row])
        for row in range(len(counts)):
            chances[pixel, row] = counts[row] / float32(len(tosses))


def share_of_heads(tosses: Tensor, chances: Tensor) -> Tensor:
    """(1, pixels, rows), from uniform draws (1, tosses, pixels, rows). Overwrites `chances`."""
    if tosses.is_cuda:
        return (tosses < chances).mean(1, dtype=torch.float32)
    _heads(tosses.numpy()[0], chances.numpy()[0])
    return chances


@kernel
def learn_shards(
    weights: np.ndarray,
    real: np.ndarray,
    batches: np.ndarray,
    means: np.ndarray,
    constant: float32,
    memory: float32,
    rate: float32,
) -> None:
    """A step of each teacher of the private PATE-GAN on its batch of real rows.

    `weights` are (teachers, classes, pixels + 1), `batches` (teachers, rows) of row numbers and
    `means` (classes, pixels). A row touches only the weights of its own class.
    """
    classes, pixels = means.shape
    length = rate / float32(batches.shape[1])
    ascent = np.zeros((classes, pixels + 1), float32)
    for teacher in range(len(weights)):
        own = weights[teacher]
        for number in batches[teacher]:
            row, code = real[number], 0
            while not row[pixels + code]:
                code += 1
            weight, mean, total = own[code], means[code], ascent[code]
            logit = weight[pixels] * constant
            for i in range(pixels):
                logit += weight[i] * (row[i] - mean[i])
            error = length / (float32(1) + np.exp(logit))
            for i in range(pixels):
                total[i] += error * (row[i] - mean[i])
            total[pixels] += error * constant
        for code in range(classes):
            weight, total = own[code], ascent[code]
            for i in range(pixels + 1):
                weight[i] = memory * weight[i] + total[i]
                total[i] = 0
