import shutil

import pandas as pd
import pytest

ANALYSES = {
    "linear": ["--formula", "y ~ `blood sugar` + g + ill"],
    "logistic": ["--formula", "ill ~ C(dose) + born", "--family", "binomial"],
    "shares": ["--proportion", "g"],
}


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("method", ["moments", "marginals"])
def test_a_release_gives_the_answers_that_it_gave(command, stored, tmp_path, method, analysis):
    folder = shutil.copytree(stored / method, tmp_path / method)
    # Naming the rule is the upgrade step that keeps an unsupported analysis's limits.
    command("pool", folder, *ANALYSES[analysis], "--rule", "tp", "--out", "now.csv")

    now, then = pd.read_csv("now.csv"), pd.read_csv(stored / f"pooled/{method}-{analysis}.csv")
    # An apostrophe that guards a level against spreadsheets is no part of the level.
    for table in now, then:
        table["term"] = table.term.str.replace("'", "")
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-6)
    for path in (stored / method).iterdir():
        assert (folder / path.name).read_bytes() == path.read_bytes()


def test_a_seeded_release_still_says_that_it_is_not_private(command, stored):
    assert "not private" in command("pool", stored / "marginals", "--mean", "y", "--format", "json")
    assert "not private" not in command("pool", stored / "moments", "--mean", "y", "--format=json")
