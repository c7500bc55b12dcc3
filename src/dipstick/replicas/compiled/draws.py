"""Random draws from many SFC64 generators side by side, in loops that a compiler can vectorise."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy import float32, int32, uint64
from torch import Tensor

from dipstick.replicas.compiled import kernel
from dipstick.replicas.stacked.streams import Streams, streams_for

LANES = 32
ROOT_OF_HALF = 0x3F3504F3
"""The bits of √½ as a float32."""
# Taylor's coefficients, highest first, of atanh(x)/x, sin(x)/x and cos(x) as series in x².
ATANH = tuple(float32(1 / (2 * k + 1)) for k in range(4, -1, -1))
SINE = tuple(float32((-1) ** k / math.factorial(2 * k + 1)) for k in range(5, -1, -1))
COSINE = tuple(float32((-1) ** k / math.factorial(2 * k)) for k in range(6, -1, -1))


def new_stream(rng: np.random.Generator) -> np.ndarray:
    """The state of one model's generators: their first words, then their second, and so on."""
    return rng.integers(2**64, size=4 * LANES, dtype=uint64)


@kernel
def words(stream: np.ndarray, count: int) -> np.ndarray:
    """At least `count` random 64-bit words, for which the generators take turns."""
    drawn = np.empty((-(-count // LANES), LANES), uint64)
    for turn in range(len(drawn)):
        for lane in range(LANES):
            b, c, counter = stream[LANES + lane], stream[2 * LANES + lane], stream[3 * LANES + lane]
            word = stream[lane] + b + counter
            stream[lane] = b ^ (b >> uint64(11))
            stream[LANES + lane] = c + (c << uint64(3))
            stream[2 * LANES + lane] = ((c << uint64(24)) | (c >> uint64(40))) + word
            stream[3 * LANES + lane] = counter + uint64(1)
            drawn[turn, lane] = word
    return drawn.reshape(drawn.size)


@kernel
def uniform(stream: np.ndarray, features: int, rows: int) -> np.ndarray:
    """Strictly between 0 and 1: random mantissas of floats in [1, 2), shifted down."""
    drawn = words(stream, (features * rows + 1) // 2).view(float32)[: features * rows]
    for i in range(len(drawn)):
        bits = int32(float32(drawn[i]).view(int32) & 0x007FFFFF | 0x3F800000)
        drawn[i] = bits.view(float32) - float32(1 - 2**-24)
    return drawn.reshape(features, rows)


@kernel
def _series(square: float32, coefficients: tuple[float32, ...]) -> float32:
    total = float32(0)
    for coefficient in coefficients:
        total = total * square + coefficient
    return total


@kernel
def _log(value: float32) -> float32:
    """With value = 2ᵉ·m and m near 1, it is e ln 2 + 2 atanh((m − 1)/(m + 1))."""
    bits = float32(value).view(int32)
    exponent = int32(bits - ROOT_OF_HALF) >> 23
    mantissa = int32(bits - (exponent << 23)).view(float32)
    ratio = (mantissa - float32(1)) / (mantissa + float32(1))
    of_mantissa = float32(2) * ratio * _series(ratio * ratio, ATANH)
    return float32(int32(exponent)) * float32(math.log(2)) + of_mantissa


@kernel
def normal(stream: np.ndarray, features: int, rows: int) -> np.ndarray:
    """Box and Muller's transform, by series: a call of log or sin would stop the vectorising."""
    drawn = uniform(stream, 2, (features * rows + 1) // 2)
    first, second = drawn[0], drawn[1]
    for i in range(len(first)):
        radius = np.sqrt(float32(-2) * _log(first[i]))
        half = float32(math.pi) * (second[i] - float32(0.5))
        sine, cosine = half * _series(half * half, SINE), _series(half * half, COSINE)
        first[i] = radius * (cosine * cosine - sine * sine)
        second[i] = radius * float32(2) * sine * cosine
    return drawn.reshape(drawn.size)[: features * rows].reshape(features, rows)


@kernel
def laplace(stream: np.ndarray, count: int) -> np.ndarray:
    """With scale 1: the difference of two exponentials."""
    drawn = uniform(stream, 2, count)
    for i in range(count):
        drawn[0, i] = _log(drawn[0, i] / drawn[1, i])
    return drawn[0]


@kernel
def deal(stream: np.ndarray, data: np.ndarray, deck: np.ndarray, rows: int) -> np.ndarray:
    """A batch of the rows that `deck` numbers, without replacement. They move to its front."""
    batch, drawn = np.empty((len(data), rows), float32), words(stream, rows)
    for row in range(rows):
        other = row + np.int64(drawn[row] % uint64(len(deck) - row))
        deck[row], deck[other] = deck[other], deck[row]
        for feature in range(len(data)):
            batch[feature, row] = data[feature, deck[row]]
    return batch


class _CompiledNormals(Streams):
    def __init__(self, rngs: Sequence[np.random.Generator]) -> None:
        super().__init__(rngs)
        (self._stream,) = map(new_stream, rngs)

    def normal(self, *shape: int) -> Tensor:
        return torch.from_numpy(normal(self._stream, 1, math.prod(shape))).view(1, *shape)


def compiled_streams(rngs: Sequence[np.random.Generator], device: torch.device) -> Streams:
    """`streams_for` a stack of one, with the fast normal draws that noise on every weight needs."""
    return _CompiledNormals(rngs) if device.type == "cpu" else streams_for(rngs, device)
