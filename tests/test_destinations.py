import json
import shutil
from pathlib import Path

import pytest

from dipstick.files import check_destination


@pytest.fixture(autouse=True)
def _release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("r/copy_1.csv", "r/data/second.csv", "r/README.md", "r/mine.csv", "input.csv"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("y\n1\n")
    resources = [{"path": name} for name in ("copy_1.csv", "data/second.csv", "lost.csv")]
    Path("r/datapackage.json").write_text(json.dumps({"dipstick": {}, "resources": resources}))
    shutil.make_archive("packed", "zip", ".", "r")
    Path("folder-link").symlink_to("r")
    Path("copy-link.png").symlink_to("r/copy_1.csv")
    Path("input-link.csv").symlink_to("input.csv")
    Path("input-twin.csv").hardlink_to("input.csv")


RELEASED = """r/copy_1.csv r/data/second.csv r/lost.csv r/README.md r/datapackage.json packed.zip
    folder-link/copy_1.csv copy-link.png r/new/../copy_1.csv"""


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (RELEASED, "belongs to a release"),
        ("input.csv input-link.csv input-twin.csv r/../input.csv", "is an input"),
        ("r folder-link", "is a folder"),
        ("input.csv/result.csv", "Cannot write"),
    ],
)
def test_what_is_refused(names, message):
    for name in names.split():
        with pytest.raises(ValueError, match=message):
            check_destination(Path(name), [Path("input.csv")])


def test_other_paths_pass_and_nothing_is_written():
    before = set(Path().rglob("*"))
    for name in ("result.csv", "r/mine.csv", "new/folder/copy_1.csv"):
        check_destination(Path(name), [Path("input.csv")])
    assert set(Path().rglob("*")) == before


def test_a_damaged_release_is_kept_but_another_program_s_package_is_no_release():
    Path("r/datapackage.json").write_text("{")
    with pytest.raises(ValueError, match="belongs to a release"):
        check_destination(Path("r/copy_1.csv"))
    Path("r/datapackage.json").write_text('{"resources": [{"path": "copy_1.csv"}]}')
    check_destination(Path("r/copy_1.csv"))
