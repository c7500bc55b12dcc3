"""check.html in Chromium, as a steward reads it and acts on it."""

import json
import re
import shlex
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.cli.main import main

TYPED = (
    "dipstick check 'wave 1.csv' --schema schema.json --epsilon 0.002 --epsilon 4 --copies 3 "
    "--method marginals --analysis 'y ~ 1' --subgroup g=b --rehearsals 100 --battery 0"
)
TABLE = pd.DataFrame({"g": np.where(np.arange(2000) % 100 < 8, "b", "a")})
TABLE["y"] = np.random.default_rng(0).binomial(1, np.where(TABLE.g == "b", 0.9, 0.3))
SCHEMA = {
    "fields": [
        {"name": "g", "constraints": {"required": True, "enum": ["a", "b"]}},
        {"name": "y", "type": "integer", "constraints": {"required": True, "enum": [0, 1]}},
    ]
}


def run(command):
    with pytest.raises(SystemExit) as exit_:
        main(shlex.split(command)[1:])
    assert exit_.value.code == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("page"))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        TABLE.to_csv("wave 1.csv", index=False)
        Path("schema.json").write_text(json.dumps(SCHEMA))
        run(f"{TYPED} --family gaussian --out check.html --out written.csv")
    return folder


@pytest.fixture
def tab(folder, browse, monkeypatch, one_core):
    monkeypatch.chdir(folder)
    return browse("check.html")


def download(tab, name):
    with tab.expect_download() as event:
        tab.click(f"a[download='{name}']")
    event.value.save_as(name)
    return Path(name)


def test_it_names_its_table_date_and_command_and_explains_its_words(tab):
    about = tab.inner_text("#about")
    assert "wave 1.csv" in about and str(date.today().year) in about
    assert tab.inner_text("#method pre").startswith(TYPED)
    explained = set(tab.locator("#words b").all_inner_texts())
    assert explained >= {"ε", "δ", "m", "marginals", "declared", "stand-in", "term", "× original"}
    assert "the rule called tp combines their results" in tab.inner_text("#method")


def test_the_numbers_can_be_downloaded(tab):
    assert download(tab, "check.csv").read_bytes() == Path("written.csv").read_bytes()


def test_the_release_command_makes_the_chosen_release(tab):
    assert tab.inner_text("#decision").startswith("Use marginals at ε = 4 with m = 3")
    download(tab, "release-analyses.json")
    run(tab.inner_text("#release > pre").replace("CONFIDENTIAL.csv", "'wave 1.csv'"))
    made = json.loads(Path("new-release/datapackage.json").read_bytes())["dipstick"]
    assert (made["method"], made["guarantee"]["epsilon"], made["copies"]) == ("marginals", 4, 3)
    assert made["declared"][0]["analysis"] == {"formula": "y ~ 1", "family": "gaussian"}


def test_a_minority_is_compared_with_everyone_and_the_remedy_works_as_typed(tab, browse):
    assert "fails 1 term that you did not declare" in tab.inner_text("#decision p")
    said = tab.inner_text("#groups")
    assert "g=b are not served" in said and "0 of 1 for them, against 1 of 1 for everyone" in said
    assert tab.locator("#tried tbody tr").last.locator("td").all_inner_texts()[1:4] == [
        "1 of 1",
        "0 of 1",
        "0.0",
    ]
    download(tab, "check-analyses.json")
    run(tab.inner_text("#check > pre"))
    again = browse("again.html")
    assert "g=b are not served" not in again.inner_text("#groups")
    assert "Declared: y ~ 1, where g=b" in again.inner_text("#terms")


def test_the_cautions_are_the_chosen_releases(tab):
    cautions = tab.inner_text("#cautions")
    assert cautions.startswith("Cautions for marginals at ε = 4 with m = 3")
    assert "between 'g' and 'y'" in cautions
    assert "rehearsals failed" not in cautions and "mostly noise" not in cautions
    assert "rehearsals failed" in tab.text_content("#candidate-0")


def test_a_phone_clips_no_heading_and_a_link_or_a_printer_opens_the_folds(tab):
    tab.set_viewport_size({"width": 390, "height": 740})
    heading = tab.locator("#candidate-1 h4").last
    assert heading.inner_text().startswith("Not declared")
    assert heading.evaluate("h => h.scrollWidth <= h.clientWidth && h.clientWidth < innerWidth")
    frames = tab.locator(":is(#tried, #columns) .scroll")
    assert frames.evaluate_all("all => all.every(f => f.scrollWidth <= f.clientWidth)")
    hidden = "all => all.filter(element => !element.checkVisibility()).length"
    assert tab.locator("#candidate-0 table").evaluate_all(hidden) == 2
    tab.emulate_media(media="print")
    assert tab.locator("table, img, pre").evaluate_all(hidden) == 0
    tab.emulate_media(media="screen")
    tab.click("#tried a")
    assert tab.locator("#candidate-0 table").evaluate_all(hidden) == 0
    assert 0 <= tab.locator("details:has(#candidate-0) summary").bounding_box()["y"] < 100


def test_it_says_how_many_rehearsals_and_which_columns_are_poor(browse, tmp_path, one_core):
    def careless(table, schema, *, seed, **_):
        """Takes g's rare level from 8% to 13%, and fills in x."""
        copy = table.sample(frac=1, replace=True, random_state=seed, ignore_index=True)
        copy["g"] = np.where(copy.index % 100 < 13, "b", "a")
        return copy.fillna({"x": 0})

    table = TABLE.assign(x=np.where(TABLE.index % 25, TABLE.index % 2, np.nan))
    x = {"name": "x", "type": "integer", "constraints": {"enum": [0, 1]}}
    options = {"epsilon": 1, "copies": 2, "rehearsals": 30, "battery": 0, "analyses": "y ~ 1"}
    found = dipstick.check(table, {"fields": [*SCHEMA["fields"], x]}, methods=careless, **options)
    found.write(tmp_path / "check.html")
    tab = browse(tmp_path / "check.html")
    assert "The copy is poor in g and x." in tab.inner_text("#columns")
    rows = [row.split("\t") for row in tab.locator("#columns .scroll tbody tr").all_inner_texts()]
    assert rows[0][:5] == ["g", "poor", "b", "8.0", "13.0"]
    assert (rows[1][1], rows[2][1:5]) == ("passes", ["poor", "(missing)", "4.0", "0.0"])
    said = tab.inner_text("#decision")
    assert re.search(r"--rehearsals \d+\. With 30, .* only 21% of the time", said)
    assert "--subgroup COLUMN=LEVEL" in tab.inner_text("#groups")
    assert tab.locator("#release").count() == 0
