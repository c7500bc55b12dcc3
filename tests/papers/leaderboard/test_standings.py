from pathlib import Path

import pandas as pd

from dipstick.papers.leaderboard.standings import refreshed

ROOT = Path(__file__).parents[3]
NIST = pd.read_csv(ROOT / "results/record/nist.csv")


def test_a_peer_wins_only_by_two_errors_and_never_by_covering_too_much():
    rows = [
        ("cps", "tailored", 80),
        ("cps", "aim", 90),
        ("meps", "tailored", 90),
        ("meps", "aim", 92),
        ("meps", "grid", 95),
        ("sipp", "tailored", 94),
        ("sipp", "aim", 100),
    ]
    board = pd.DataFrame(rows, columns=["scenario", "synthesizer", "value"]).assign(
        epsilon=2, analyses="battery", group="all", measure="success_pct", mcse=1, replications=10
    )
    page = refreshed("Text.\n\n|Method|\n|old|\n\n|Measure|\n\nMore.\n", board, NIST)
    assert "|Coverage, battery|cps|`aim`|\n|Width, battery|not run||\n" in page
    assert "|`aim`|3|–|–|94.0 (0.6)|" in page
    assert page.startswith("Text.\n\n|Method|") and page.endswith("|\n\nMore.\n")
    assert "old" not in page


def test_the_manuals_tables_are_the_records():
    page = (ROOT / "docs/leaderboard.md").read_text(encoding="utf-8")
    assert "\n|`aim`|" in page
    assert page == refreshed(page, pd.read_csv(ROOT / "results/record/leaderboard.csv"), NIST)
