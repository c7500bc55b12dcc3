import gzip
import struct

import numpy as np
import pytest

from dipstick.papers.ganev.mnist import SHA256


@pytest.fixture(scope="session")
def idx_bytes():
    def encode(values):
        header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
        return header + values.astype(np.uint8).tobytes()

    return encode


@pytest.fixture(scope="session")
def write_bars(idx_bytes):
    """Write an IDX data set that is not MNIST: classes 2, 5, 8 and 9 are bars in 4 × 6 pixels."""

    def write(folder):
        rng, arrays = np.random.default_rng(0), []
        for each in 130, 20:
            codes = rng.permutation(np.arange(4).repeat(each))
            bars = 200 * np.eye(4, dtype=int)[codes, :, None]
            arrays += [
                bars + rng.integers(50, size=(len(codes), 4, 6)),
                np.array([2, 5, 8, 9])[codes],
            ]
        for name, values in zip(SHA256, arrays, strict=True):
            (folder / f"{name}.gz").write_bytes(gzip.compress(idx_bytes(values)))
        return folder

    return write


@pytest.fixture
def bars(write_bars, tmp_path):
    return write_bars(tmp_path)
