import json

import pytest

import dipstick
from dipstick.analyses.design import Design
from dipstick.releases.manifest import Keeps, read_manifest


@pytest.fixture
def folder(frame, schema, tmp_path):
    made = dipstick.release(frame, schema, epsilon=2, delta=1e-6, copies=2, seed=0)
    made.write(tmp_path / "release")
    (tmp_path / "outside.csv").write_text("y\n1\n")
    return tmp_path / "release"


def edit(folder, change):
    package = json.loads((folder / "datapackage.json").read_text())
    change(package)
    (folder / "datapackage.json").write_text(json.dumps(package))


def test_a_written_release_reads_back(folder):
    manifest = read_manifest(folder)
    assert manifest.paths == [folder / "copy_1.csv", folder / "copy_2.csv"]
    assert (manifest.rule, manifest.levels) == ("tp", {"g": ["None", "NA", "b"]})
    (caution,) = manifest.cautions(Design("y ~ x * g"), "gaussian")
    assert "not for publication" in caution


@pytest.mark.parametrize(
    "path", ["../outside.csv", "{}/outside.csv", "..\\outside.csv", "link.csv"]
)
def test_no_path_leads_out_of_the_folder(folder, path):
    (folder / "link.csv").symlink_to(folder.parent / "outside.csv")
    edit(folder, lambda package: package["resources"][0].update(path=path.format(folder.parent)))
    with pytest.raises(ValueError, match="outside"):
        read_manifest(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p["dipstick"].update(format_version=2), "Upgrade"),
        (lambda p: p["dipstick"].update(format_version="2"), "format_version"),
        (lambda p: p["resources"][1].update(path="\ud800"), "datapackage.json as JSON"),
        (lambda p: p["dipstick"].update(rule="rubin"), "rule"),
        (lambda p: p.pop("dipstick"), "dipstick: Field required"),
        (lambda p: p["resources"].pop(), "each of its 2 copies once"),
        (lambda p: p["resources"][1].update(path="./copy_1.csv"), "each of its 2 copies once"),
        (lambda p: p["resources"][1].update(path="copy_9.csv"), "lacks 'copy_9.csv'"),
    ],
)
def test_a_faulty_manifest_is_refused(folder, change, message):
    edit(folder, change)
    with pytest.raises(ValueError, match=message):
        read_manifest(folder)


def test_a_loop_of_links_is_no_copy(folder):
    (folder / "copy_1.csv").unlink()
    (folder / "copy_1.csv").symlink_to("copy_1.csv")
    with pytest.raises(ValueError, match="not a whole release"):
        read_manifest(folder)


def test_its_formulas_are_never_evaluated(folder):
    formula = f"y ~ I(open({str(folder / 'ran')!r}, 'w'))"
    edit(folder, lambda package: package["dipstick"].update(analyses=[formula, "not a formula"]))
    read_manifest(folder).cautions(Design("y ~ x"), "gaussian")
    assert not (folder / "ran").exists()


PAIRS = Keeps(groups=[["y", "a"], ["y", "b"], ["a", "b"], ["y", "c"], ["d"]], rounded=["c"])
JOINT = Keeps(groups=[["y", "x", "z", "a"]], linear_only=["y", "x", "z"])


@pytest.mark.parametrize(
    ("keeps", "formula", "family", "expected"),
    [
        (PAIRS, "y ~ a + b", "binomial", None),
        (PAIRS, "c ~ y", "gaussian", None),
        (PAIRS, "d ~ 1", "gaussian", None),
        (PAIRS, "y ~ d", "gaussian", "between 'd' and 'y'"),
        (PAIRS, "y ~ a * b", "gaussian", "between 'a' and 'b' and 'y'"),
        (PAIRS, "a ~ y + C(d)", "gaussian", "between 'a' and 'd'; 'd' and 'y'"),
        (PAIRS, "y ~ c", "gaussian", "rounded 'c'"),
        (JOINT, "y ~ scale(x) * a + z", "gaussian", None),
        (JOINT, "y ~ x * z", "gaussian", "covariances of 'x', 'z'"),
        (JOINT, "y ~ x + I(x**2)", "gaussian", "covariances of 'x'"),
        (JOINT, "a ~ x", "binomial", "covariances of 'x'"),
    ],
)
def test_cautions_name_what_was_not_kept(keeps, formula, family, expected):
    cautions = keeps.cautions(Design(formula), family)
    assert [expected in caution for caution in cautions] == ([True] if expected else [])
