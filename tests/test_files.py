import errno
import stat

import pytest

from dipstick.files import atomic, write_text


def test_a_full_disk_names_the_file_and_spares_it(tmp_path):
    write_text(path := tmp_path / "page.html", "old")
    with pytest.raises(OSError, match=r"/page\.html: No space"), atomic(path):
        raise OSError(errno.ENOSPC, "Error writing bytes to file")
    assert path.read_text() == "old"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_rewritten_file_keeps_its_mode(tmp_path, mode):
    write_text(path := tmp_path / "page.html", "old")
    path.chmod(mode)
    with atomic(path) as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o077
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)
