"""PATE-CTGAN's dropout masks, read from torch's Mersenne Twister many words at a time.

Each unit of a mask takes two words of the stream, but depends on one bit. torch makes its words
one by one, which would keep a GPU waiting. The constants are Matsumoto and Nishimura's (1998).
"""

import numpy as np
import torch
from numpy import uint32
from torch import Tensor

from dipstick.replicas.compiled import kernel

SIZE, SHIFT = 624, 397
# How torch.Generator.get_state lays out its first bytes. A test compares with torch's own draws.
HEAD = np.dtype(
    [("seed", "u8"), ("left", "i4"), ("seeded", "i4"), ("next", "u8"), ("words", "u8", SIZE)]
)


@kernel
def _twist(words: np.ndarray) -> None:
    """Fill the second half of `words` from the first, and copy it there."""
    for i in range(SIZE):
        joined = uint32(words[i] & 0x80000000 | words[i + 1] & 0x7FFFFFFF)
        words[SIZE + i] = words[SHIFT + i] ^ (joined >> 1) ^ (0x9908B0DF if joined & 1 else 0)
    for i in range(SIZE):
        words[i] = words[SIZE + i]


@kernel
def _read(words: np.ndarray, used: int, keep: np.ndarray) -> int:
    """Fill `keep` from the stream, of whose present words some are `used`. Returns that count."""
    bits, done = np.empty(SIZE, np.uint8), 0
    while done < 2 * len(keep):
        if used == SIZE:
            _twist(words)
            used = 0
        for i in range(SIZE):
            word = uint32(words[i] ^ words[i] >> 11)
            word = uint32(word ^ word << 7 & 0x9D2C5680)
            word = uint32(word ^ word << 15 & 0xEFC60000)
            # Bit 52 of a pair is bit 20 of its first word, which the last tempering leaves alone.
            bits[i] = ~word >> 20 & 1
        count = min(SIZE - used, 2 * len(keep) - done)
        into, firsts = keep[(done + 1) // 2 : (done + count + 1) // 2], bits[used + done % 2 :]
        for i in range(len(into)):
            into[i] = firsts[2 * i]
        used, done = used + count, done + count
    return used


def masks(source: torch.Generator, *shape: int) -> Tensor:
    """What `ctgan_draws.masks` gives, leaving the generator in the same state."""
    state, keep = source.get_state(), torch.empty(shape, dtype=torch.uint8)
    head = state.numpy()[: HEAD.itemsize].view(HEAD)
    words = np.tile(head["words"][0].astype(uint32), 2)
    used = _read(words, SIZE + 1 - int(head["left"][0]), keep.numpy().reshape(-1))
    head["words"], head["left"], head["next"] = words[:SIZE], SIZE + 1 - used, used
    source.set_state(state)
    return keep
