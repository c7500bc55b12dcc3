import json

import pytest

from dipstick.papers.overview.provenance import run_page


@pytest.mark.parametrize(
    ("commit", "dirty", "text"),
    [("abc123", True, "abc123, with uncommitted changes"), (None, False, "not a git checkout")],
)
def test_the_page_names_the_commit_the_settings_and_the_pins(tmp_path, commit, dirty, text):
    config = {"preset": "quick", "seed": 1, "device": "cpu", "mnist_dir": "<digits>"}
    run = {"commit": commit, "dirty": dirty, "envs": {"core": ["numpy==2.4.6"]}}
    run |= {"created": "2026-01-01", "platform": "Linux", "snakemake": "9.27.2"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "provenance.json").write_text(json.dumps(run))
    html = run_page(tmp_path, {"leaderboard": {"aim": {"bins": 8}}})
    assert "<code>leaderboard</code>:</p><pre>aim:\n  bins: 8" in html
    assert text in html
    assert "mnist_dir: &lt;digits&gt;" in html
    assert "numpy==2.4.6" in html
