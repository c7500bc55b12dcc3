"""MNIST's four files (LeCun, Cortes and Burges): finding them in a folder, and downloading them."""

import gzip
import hashlib
import http.client
import urllib.request
import zlib
from pathlib import Path

from dipstick.files import atomic

# Mirrors compress the files differently, so these are digests of the decompressed bytes.
SHA256 = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
MOST_BYTES = 50_000_000
"""A little more than the largest of them."""
BY_HAND = "Set disparity.mnist_url to another mirror, or mnist_dir to a folder with the four files."


def locate(folder: Path) -> list[Path]:
    """The training images and labels, then the test images and labels."""
    folder = folder.expanduser()
    if not folder.is_dir():
        raise ValueError(f"mnist_dir: {folder} is not a folder")
    found = []
    for name in SHA256:
        # MNIST's own archives unpack to names with a dot before "idx".
        stems = name, name.replace("-idx", ".idx")
        spellings = (folder / (stem + suffix) for suffix in ("", ".gz") for stem in stems)
        path = next(filter(Path.is_file, spellings), None)
        if path is None:
            raise ValueError(
                f"mnist_dir: {folder} holds neither {name} nor {name}.gz. Name the folder that "
                f"holds the four files itself, and call them {', '.join(SHA256)}."
            )
        found.append(path)
    return found


def download(mirror: str, target: Path) -> None:
    """Fetch the file that `target` is named after, and write it decompressed if it is MNIST's."""
    url = f"{mirror.rstrip('/')}/{target.name}.gz"
    try:
        with urllib.request.urlopen(url, timeout=60) as response, gzip.open(response) as stream:
            content = stream.read(MOST_BYTES)
    except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
        raise ValueError(f"{url} could not be downloaded: {error}. {BY_HAND}") from error
    if hashlib.sha256(content).hexdigest() != SHA256[target.name]:
        raise ValueError(f"{url} does not have MNIST's checksum. {BY_HAND}")
    with atomic(target) as scratch:
        scratch.write_bytes(content)
