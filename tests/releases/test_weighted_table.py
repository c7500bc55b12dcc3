"""The weighted table in a release: its frame, its file, and the README's lines for it."""

import io
import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.cli.main import main
from dipstick.formulas.analysis import Analysis
from dipstick.releases.manifest import parse_manifest, read_manifest
from dipstick.releases.support import judge

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SETTINGS = {"epsilon": 2, "delta": 1e-6, "copies": 2, "seed": 1}
WEIGHTS = ["dp_weight", *(f"dp_rep{r}" for r in range(1, 81))]
LEVELS = ["=a", "b", "+nobody"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A release of 2,000 rows that declares 5,000; its folder; and what its steward was told."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("release")
    x = rng.uniform(-2, 2, 2000)
    table = {"x": x, "ill": x + rng.logistic(size=2000) > 0, "never": False}
    table |= {"g": rng.choice(["u", "v"], 2000), "@h": rng.choice(LEVELS[:2], 2000)}
    fields = [
        {"name": "x", "type": "number", "constraints": {"minimum": -2, "maximum": 2}},
        *({"name": name, "type": "boolean"} for name in ("ill", "never")),
        {"name": "g", "constraints": {"enum": ["u", "v"]}},
        {"name": "@h", "constraints": {"enum": LEVELS}},
    ]
    options = SETTINGS | {"analyses": ["never ~ x", "ill ~ x + g"], "rows": 5000}
    with pytest.warns(UserWarning) as told:
        made = dipstick.release(pd.DataFrame(table), {"fields": fields}, **options)
    made.write(folder)
    return made, folder, " ".join(str(warning.message) for warning in told)


def block(folder, language):
    readme = (folder / "README.md").read_text("utf-8")
    return re.search(rf"^```{language}\n(.*?)\n```$", readme, re.S | re.M)[1]


def test_the_file_is_the_frame_and_the_weights_count_the_table(published):
    made, folder, _ = published
    stored = pd.read_csv(folder / "weighted.csv")
    assert list(made.weighted) == [*made.copies[0], *WEIGHTS]
    pd.testing.assert_frame_equal(stored[WEIGHTS], made.weighted[WEIGHTS], rtol=1e-12)
    assert (stored[WEIGHTS] > 0).all(axis=None)
    assert (len(made.copies[0]), stored.dp_weight.sum()) == (5000, pytest.approx(2000, rel=0.1))
    package = json.loads((folder / "datapackage.json").read_bytes())
    details, described = package["dipstick"], package["resources"][-1]["schema"]["fields"]
    assert (details["format_version"], [*details["replicates"]]) == (3, ["count", "scale"])
    assert [field["name"] for field in described] == list(stored)
    for source in made, folder:
        ubar = dipstick.pool(source, "x ~ 1").table.ubar.item()
        assert ubar == pytest.approx(4 / 3 / 2000, rel=0.15)


def test_what_has_no_answer_is_told_to_the_steward_and_the_analyst(published):
    _, folder, told = published
    manifest, readme = read_manifest(folder), (folder / "README.md").read_text("utf-8")
    assert manifest.details.maybe_empty == {"never": [True], "@h": ["+nobody"]}
    assert told.count("has no answer") == 1 and "no answer to 'never ~ x'" in told
    assert re.search(r"- `never ~ x`.*no answer", readme) and "`+nobody` in `@h`" in readme
    assert "no answer" in judge(Analysis("never ~ x", "binomial"), manifest).notes[-1]


@pytest.mark.parametrize(
    ("analysis", "by_table", "by_copies"),
    [
        (Analysis("ill ~ g + x", "binomial"), "declared", "declared"),
        (Analysis("x ~ ill * g"), "general", "unsupported"),
        (Analysis("x ~ 1", cluster="g"), "unsupported", "unsupported"),
    ],
)
def test_the_table_supports_any_analysis_of_rows(published, analysis, by_table, by_copies):
    manifest = read_manifest(published[1])
    kinds = [judge(analysis, manifest, weighted=weighted).kind for weighted in (True, False)]
    assert kinds == [by_table, by_copies]


def test_the_readmes_python_gives_what_pool_gives(published, monkeypatch, capsys):
    monkeypatch.chdir(published[1])
    exec(block(published[1], "python"), {})
    found = list(map(float, capsys.readouterr().out.split()))
    pooled = dipstick.pool(".", "x ~ 1").table[["estimate", "std_error", "lower", "upper"]]
    np.testing.assert_allclose(found, pooled.iloc[0], rtol=0.01)


def test_the_readmes_r_gives_what_its_command_gives(published, monkeypatch, capsys, has_r, rscript):
    if not has_r("survey"):
        pytest.skip("R with the package survey is not installed")
    monkeypatch.chdir(published[1])
    printed = rscript("print <- write.csv\n" + block(published[1], "r"))
    theirs = pd.read_csv(io.StringIO(printed), index_col=0)
    with pytest.raises(SystemExit):
        main([*shlex.split(block(published[1], "sh"))[1:], "--format", "csv"])
    ours = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert len(ours) == 3
    ours, theirs = (table.sort_values("estimate")[list(theirs)] for table in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, atol=0.01 * ours.std_error.min())


def test_a_release_without_its_weighted_table_is_not_whole(published, tmp_path):
    folder = shutil.copytree(published[1], tmp_path / "release")
    (folder / "weighted.csv").unlink()
    with pytest.raises(ValueError, match=r"lacks 'weighted\.csv'"):
        read_manifest(folder)
    package = published[0].manifest
    with pytest.raises(ValueError, match=r"does not list weighted\.csv"):
        parse_manifest(package | {"resources": package["resources"][:-1]}, "It")


@pytest.mark.parametrize("name", ["dp_weight", "dp_rep7"])
def test_a_column_may_not_have_a_weights_name(frame, schema, name):
    schema["fields"][0]["name"], table = name, frame.rename(columns={"y": name})
    with pytest.raises(ValueError, match=f"Rename the column '{name}'"):
        dipstick.release(table, schema, **SETTINGS)
    assert dipstick.release(table, schema, method="moments", **SETTINGS).weighted is None
