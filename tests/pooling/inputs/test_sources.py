"""Naming a release's files and levels as an analyst would."""

import json

import pytest
from pandas.testing import assert_frame_equal

import dipstick
from dipstick.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_level_is_made_missing_by_its_own_name(folder, capsys):
    with pytest.raises(SystemExit):
        main(["pool", str(folder), "--proportion", "protein", "--missing=-", "--format=json"])
    terms = [row["term"] for row in json.loads(capsys.readouterr().out)["table"]]
    assert terms == [f"protein = {level}" for level in ("trace", "+", "++", "NA")]


def test_paths_may_come_from_a_generator(folder):
    found = dipstick.pool_means(folder.glob("copy_*.csv"), "=y")
    assert_frame_equal(found.table, dipstick.pool_means(folder, "=y").table)
