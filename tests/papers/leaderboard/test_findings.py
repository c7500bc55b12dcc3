import pandas as pd

from dipstick.papers.leaderboard.report import answer


def test_the_best_two_are_named_among_those_that_ran_on_every_table(run, cell):
    results = run(cell("moments", 2.5, 2))
    assert answer(results) == ""
    scores = {"original": [99, 99], "aim": [50, 60], "mine": [90, 94], "lucky": [100]}
    rows = [
        {"scenario": table, "synthesizer": name, "value": value}
        for name, values in scores.items()
        for table, value in zip(["cps", "meps"], values, strict=False)
    ]
    same = {"epsilon": 2, "analyses": "declared", "group": "all", "measure": "success_pct"}
    board = pd.DataFrame(rows).assign(**same, mcse=2, replications=10)
    board.to_csv(results.folder / "leaderboard.csv")
    assert answer(results).endswith(
        "hold the truth 92.0% of the time under mine (standard error 1.4; 20 replications). "
        "The next best is 55.0% of the time under aim (standard error 1.4; 20 replications)."
    )
