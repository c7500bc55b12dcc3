"""Writing files so that a reader never sees half of one."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file when the disk is full, since the system names none, or only a scratch file."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        cause = os.strerror(error.errno)
        raise OSError(
            f"Cannot write {path}: {cause}. Free some space, or write elsewhere."
        ) from error


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, and move it to `path` if the block succeeds.

    A file that is rewritten keeps its mode, and its new content is never open to more readers.
    """
    path = Path(path)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    mode = None
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode is not None:
                scratch.touch(mode=0o600)
            yield scratch
            if mode is not None:
                scratch.chmod(mode)
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
