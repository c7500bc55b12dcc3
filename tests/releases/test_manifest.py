import json
from itertools import product
from pathlib import Path

import pytest

import dipstick
from dipstick.formulas.analysis import Analysis
from dipstick.releases.manifest import escape, parse_manifest, read_manifest, restore
from dipstick.releases.support import judge


@pytest.fixture
def folder(frame, schema, tmp_path):
    made = dipstick.release(
        frame, schema, epsilon=2, delta=1e-6, copies=2, method="moments", seed=0
    )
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
    assert (manifest.rule, list(manifest.fields["g"].levels)) == ("tp", ["None", "NA", "b"])
    (caution,) = judge(Analysis("y ~ x * g"), manifest).warnings
    assert "not for publication" in caution


def test_format_1_gives_the_stewards_own_names_and_its_declared_formulas():
    manifest = read_manifest(Path(__file__).parents[1] / "promises/stored/moments")
    assert manifest.fields["@visits"].header == "'@visits"
    assert manifest.fields["g"].levels["'=low"] == "=low"
    assert judge(Analysis("y ~ ill + g"), manifest).kind == "declared"
    assert judge(Analysis("y ~ `@visits`"), manifest).kind == "general"
    assert judge(Analysis("y ~ log(`@visits`)"), manifest).kind == "unsupported"


def test_escaping_is_one_to_one():
    texts = ["".join(parts) for n in range(5) for parts in product("'=-1 a", repeat=n)]
    assert [restore(escape(text), 2) for text in texts] == texts
    assert [escape(text) for text in ("=1", "-1", "'a", "'=1")] == ["'=1", "-1", "'a", "''=1"]


def test_a_manifest_without_a_folder_has_relative_paths(folder):
    package = json.loads((folder / "datapackage.json").read_text())
    assert parse_manifest(package, "It").paths == [Path("copy_1.csv"), Path("copy_2.csv")]
    package["resources"][0]["path"] = "../copy_1.csv"
    with pytest.raises(ValueError, match="outside"):
        parse_manifest(package, "It")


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
        (lambda p: p["dipstick"].update(format_version=4), "Upgrade"),
        (lambda p: p["dipstick"].update(format_version="4"), "format_version"),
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
    declared = [{"analysis": a} for a in ({"formula": formula}, {"formula": "?"}, {"other": 1})]
    edit(folder, lambda package: package["dipstick"].update(declared=declared))
    assert judge(Analysis("y ~ x"), read_manifest(folder)).kind == "general"
    assert not (folder / "ran").exists()
