import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dipstick.papers.ganev import mnist

LABELS = "t10k-labels-idx1-ubyte"


@pytest.fixture
def mirror(bars, monkeypatch):
    """A local server of `bars`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=bars)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_download_keeps_a_file_with_the_right_checksum(bars, mirror, monkeypatch):
    content = gzip.decompress((bars / f"{LABELS}.gz").read_bytes())
    monkeypatch.setitem(mnist.SHA256, LABELS, hashlib.sha256(content).hexdigest())
    mnist.download(mirror, bars / "out" / LABELS)
    assert (bars / "out" / LABELS).read_bytes() == content


def test_real_mnist_has_the_checksums(shared, bars, mirror):
    for source in (shared / "data/mnist").iterdir():
        (bars / source.name).write_bytes(source.read_bytes())
        mnist.download(mirror, bars / "out" / source.stem)
    assert [path.stat().st_size for path in mnist.locate(bars / "out")][1::2] == [60_008, 10_008]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: None, "does not have MNIST's checksum"),
        (lambda path: path.unlink(), "404"),
        (lambda path: path.write_bytes(path.read_bytes()[:-12]), "ended before"),
        (lambda path: path.write_text("<html>Sign in</html>"), "Not a gzipped file"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_nothing(bars, mirror, spoil, message):
    spoil(bars / f"{LABELS}.gz")
    with pytest.raises(ValueError, match=f"{message}.*mnist_dir"):
        mnist.download(mirror, bars / "out" / LABELS)
    assert not (bars / "out").exists()


def test_locate_names_what_is_missing(bars):
    with pytest.raises(ValueError, match="is not a folder"):
        mnist.locate(bars / "elsewhere")
    (bars / f"{LABELS}.gz").unlink()
    with pytest.raises(ValueError, match=f"neither {LABELS} nor"):
        mnist.locate(bars)
