import gzip
import struct

import numpy as np
import pytest

from dipstick.papers.ganev.images import Images, from_idx, from_mlxtend
from dipstick.papers.ganev.mnist import locate

TRAIN_IMAGES, TRAIN_LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"


def read(folder, cap=100, focus=8):
    return from_idx(locate(folder), cap, focus)


def test_any_idx_data_is_capped_coded_and_named_after_its_folder(bars):
    read(bars).save(bars / "images.npz")
    images = Images.load(bars / "images.npz")
    assert bars.name in images.name and "MNIST" not in images.name
    assert (images.classes.tolist(), images.focus, images.shape.tolist()) == (
        [2, 5, 8, 9],
        2,
        [4, 6],
    )
    assert images.sizes(images.train).tolist() == [100] * 4
    assert images.sizes(images.test).tolist() == [20] * 4
    assert (images.train[:, :-1].argmax(1) // 6 == images.train[:, -1]).all()


def test_unpacked_files_read_the_same(bars):
    expected = read(bars).train
    for path in locate(bars):
        (bars / path.stem.replace("-idx", ".idx")).write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    np.testing.assert_array_equal(read(bars).train, expected)


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        (TRAIN_IMAGES, gzip.decompress),
        ("train-images-idx3-ubyte", bytes),
        ("train-images.idx3-ubyte.gz", bytes),
    ],
)
def test_a_name_need_not_say_whether_the_file_is_gzipped(bars, name, convert):
    expected, packed = read(bars).train, (bars / TRAIN_IMAGES).read_bytes()
    (bars / TRAIN_IMAGES).unlink()
    (bars / name).write_bytes(convert(packed))
    np.testing.assert_array_equal(read(bars).train, expected)


def test_an_unreadable_file_is_not_called_damaged(bars):
    with pytest.raises(ValueError, match="cannot be read"):
        from_idx([bars, *locate(bars)[1:]], 100, 8)


def repack(change):
    return lambda packed: gzip.compress(change(gzip.decompress(packed)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda packed: packed[:500], "truncated or damaged"),
        (lambda packed: packed[:-8] + bytes(8), "truncated or damaged"),
        (lambda packed: b"", "is empty"),
        (repack(lambda raw: raw[:10]), "truncated within its header"),
        (lambda packed: b"<html>Sign in</html>", "not an IDX file of images.*<htm"),
        (repack(lambda raw: raw[:2] + b"\x0d" + raw[3:]), "in unsigned bytes"),
        (repack(lambda raw: raw[:-1]), "is truncated: it holds fewer than the 12,480"),
        (repack(lambda raw: raw + b"\0"), "holds more than"),
        (repack(lambda raw: raw[:3] + b"\1" + raw[4:]), "holds labels, not images"),
        (repack(lambda raw: raw[:4] + b"\xff" * 12), "declares"),
        (repack(lambda raw: raw[:4] + struct.pack(">3I", 260, 8, 6) + raw[16:]), "520 labels"),
        (repack(lambda raw: raw[:4] + struct.pack(">3I", 520, 6, 4) + raw[16:]), "height or width"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(bars, spoil, message):
    (bars / TRAIN_IMAGES).write_bytes(spoil((bars / TRAIN_IMAGES).read_bytes()))
    with pytest.raises(ValueError, match=f"{TRAIN_IMAGES}.*{message}"):
        read(bars)


def test_classes_that_cannot_be_studied_are_refused(bars, idx_bytes):
    with pytest.raises(ValueError, match=r"focus is 3; choose a class from \[2, 5, 8, 9\]"):
        read(bars, focus=3)
    (bars / TRAIN_LABELS).write_bytes(gzip.compress(idx_bytes(np.resize([2, 5, 8], 520))))
    with pytest.raises(ValueError, match=r"Classes \[9\]"):
        read(bars)


def test_mnist_is_recognised_and_so_are_wrong_labels(shared, tmp_path, idx_bytes):
    paths = locate(shared / "data/mnist")
    images = from_idx(paths, 5000, 8)
    assert (images.name, images.train.shape, len(images.test)) == ("MNIST", (50_000, 785), 10_000)
    with pytest.raises(ValueError, match="holds MNIST's t10k-images"):
        from_idx(paths[2:] + paths[:2], 5000, 8)
    paths[3] = tmp_path / "labels"
    paths[3].write_bytes(idx_bytes(np.arange(10_000) % 10))
    with pytest.raises(ValueError, match="is MNIST's but"):
        from_idx(paths, 5000, 8)


def test_the_sample_is_split_without_overlap():
    images = from_mlxtend(5000, 8)
    assert images.sizes(images.train).tolist() == [400] * 10
    assert images.sizes(images.test).tolist() == [100] * 10
    assert not set(map(bytes, images.train)) & set(map(bytes, images.test))


@pytest.mark.parametrize(
    ("setting", "focus", "others"),
    [
        ("balanced", 100, [100] * 3),
        ("minority_25", 25, [100] * 3),
        ("minority_10", 10, [100] * 3),
        ("majority_25", 100, [25] * 3),
        ("majority_10", 100, [10] * 3),
        ("mixed_minority", 25, [50, 75, 100]),
        ("mixed_majority", 100, [25, 50, 75]),
    ],
)
def test_settings_keep_distinct_rows_in_the_papers_proportions(bars, setting, focus, others):
    images = read(bars)
    table = images.setting(setting, seed=1)
    sizes = images.sizes(table).tolist()
    assert (sizes.pop(images.focus), sorted(sizes)) == (focus, others)
    assert len(set(map(bytes, table)) & set(map(bytes, images.train))) == len(table)
    np.testing.assert_array_equal(table, images.setting(setting, seed=1))
