import os
import signal
import subprocess
import sys

import pytest

import dipstick
from dipstick.releases.folder import check_vacant, reserved

FILES = ["README.md", "copy_1.csv", "copy_2.csv", "datapackage.json"]
STALLED = """
import sys
from pathlib import Path
from dipstick.releases.folder import reserved
with reserved(Path(sys.argv[1])), reserved(Path(sys.argv[2])):
    for scratch in Path(sys.argv[1]).parent.glob("**/*.unfinished/*/"):
        (scratch / "copy_1.csv").write_text("half")
    print("writing", flush=True)
    input()
"""


@pytest.fixture
def made(frame, schema):
    settings = {"epsilon": 2, "delta": 1e-6, "copies": 2, "method": "moments", "seed": 1}
    return dipstick.release(frame, schema, **settings)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_release_is_never_written_over_another(made, tmp_path):
    made.write(tmp_path / "out")
    files = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert sorted(files) == FILES
    made.copies.reverse()
    with pytest.raises(FileExistsError, match="never overwritten"):
        made.write(tmp_path / "out")
    assert files == {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}


def test_a_failure_leaves_nothing_and_an_empty_folder_is_not_replaced(made, tmp_path):
    before, last = tmp_path.stat().st_ino, made.copies.pop()
    for folder in tmp_path, tmp_path / "new":
        with pytest.raises(ValueError, match="shorter"):
            made.write(folder)
        assert names(tmp_path) == []
    made.copies.append(last)
    made.write(tmp_path)
    assert (tmp_path.stat().st_ino, names(tmp_path)) == (before, FILES)


def test_a_live_run_blocks_another_and_a_killed_one_does_not(made, tmp_path):
    folders = tmp_path / "empty", tmp_path / "new"
    folders[0].mkdir()
    call = [sys.executable, "-c", STALLED, *folders]
    with subprocess.Popen(call, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"writing\n"
        for folder in folders:
            with pytest.raises(FileExistsError, match="Another release is being written"):
                made.write(folder)
        other.send_signal(signal.SIGKILL)
    assert len(list(tmp_path.rglob("copy_1.csv"))) == 2
    for folder in folders:
        made.write(folder)
        assert names(folder) == FILES
    assert names(tmp_path) == ["empty", "new"]


def test_what_a_killed_run_of_the_first_version_left_is_cleared(made, tmp_path):
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished/copy_1.csv").write_text("half")
    made.write(tmp_path)
    assert names(tmp_path) == FILES


def test_a_folder_that_cannot_be_written_is_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    for folder in tmp_path / "file/out", tmp_path / ("x" * 250):
        with pytest.raises(OSError, match="cannot be written"), reserved(folder):
            pytest.fail("the release went ahead")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(OSError, match="not a folder that you may write in"):
        check_vacant(tmp_path / "out")
