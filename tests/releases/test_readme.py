import io
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import dipstick
from dipstick.cli.main import main

NEEDS_R = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
HOSTILE = '`<script>"x"</script>```\\ $(touch ran)'


@pytest.fixture
def written(frame, schema, tmp_path, monkeypatch):
    """A release's README, from within its folder."""
    frame["in"] = np.where(frame.x + frame.y > 0, "=no", HOSTILE)
    frame[HOSTILE], frame["flag"], frame["code"] = frame.x, frame.y > 0, 1 + (frame.k > 3)
    schema["fields"] += [
        {"name": "in", "constraints": {"enum": [HOSTILE, "=no"]}},
        {"name": "flag", "type": "boolean"},
        {"name": "code", "type": "integer", "constraints": {"enum": [1, 2]}},
        schema["fields"][1] | {"name": HOSTILE},
    ]
    monkeypatch.chdir(tmp_path)

    def write(*analyses, rows=None):
        settings = {"epsilon": 50, "delta": 1e-6, "copies": 3, "method": "moments", "seed": 1}
        dipstick.release(frame, schema, analyses=analyses, rows=rows, **settings).write(tmp_path)
        return (tmp_path / "README.md").read_text(encoding="utf-8")

    return write


def block(readme, language):
    return re.search(rf"^(`{{3,}}){language}\n(.*?)\n\1$", readme, re.S | re.M)[2]


def in_r(readme):
    script = "print <- write.csv\n" + block(readme, "r")
    return subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)


@NEEDS_R
def test_the_r_recipe_matches_terms_by_name(written):
    readme = written("y ~ g + x")
    copies = [pd.read_csv(f"copy_{j}.csv", keep_default_na=False) for j in (1, 2, 3)]
    whole, copies[0] = copies[0], copies[0].query("g != 'NA'")
    copies[0].to_csv("copy_1.csv", index=False)
    theirs = pd.read_csv(io.StringIO(in_r(readme).stdout), index_col=0).estimate
    slopes = [
        np.linalg.lstsq(pd.get_dummies(c[["x", "g"]], dtype=float), c.y)[0][0] for c in copies
    ]
    assert theirs["x"] == pytest.approx(np.mean(slopes)) and np.isnan(theirs["gNA"])
    whole.query("g != 'None'").to_csv("copy_1.csv", index=False)
    assert "A copy lacks a reference level" in in_r(readme).stderr


@NEEDS_R
@pytest.mark.parametrize(
    ("analyses", "shown"),
    [
        ([], "y ~ 1"),
        (["y ~ scale(x)", "y ~ g + in + flag + I(x**2)"], "y ~ g + in + flag + I(x**2)"),
        (["code ~ x + g"], "code ~ x + g"),
    ],
)
def test_the_r_recipe_gives_what_the_command_gives(written, capsys, analyses, shown):
    readme = written(*analyses, rows=None if analyses else 4100)
    _, *command = shlex.split(block(readme, "sh"))
    assert shown in command
    with pytest.raises(SystemExit):
        main([*command, "--rule", "tp", "--format", "csv"])
    ours = pd.read_csv(io.StringIO(capsys.readouterr().out))

    theirs = pd.read_csv(io.StringIO(in_r(readme).stdout), index_col=0)
    ours, theirs = (table.sort_values("estimate")[list(theirs)] for table in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_it_says_what_the_release_is_and_the_stewards_text_stays_text(written):
    readme = written({"formula": "y ~ x", "subgroup": {"in": HOSTILE}})
    for fact in ("not for publication", "ε = 50", "`y ~ x`", "forvalues j = 1/3"):
        assert fact in readme
    prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", readme, flags=re.S)
    assert "<script>" in readme and "<script>" not in prose
