"""Usage: try_peers_settings.py CONFIG SCENARIO POPULATION PEERS_PYTHON OUTPUT"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.papers.leaderboard.tuning import CANDIDATES, choose, try_candidates
from dipstick.papers.study import saved_study
from dipstick.runs.originals import open_scenario
from dipstick.runs.storage import write_table
from dipstick.synthesizers.outside import Outside
from dipstick.synthesizers.outside.engine import kept

config, name, population, python, output = sys.argv[1:]
study = saved_study(config)
inference, arms = study.inference, study.inference.synthesizers
peers = {}
for peer in CANDIDATES:
    shared, own = (arms[peer].settings_in(peer, key, inference.known) for key in ("", name))
    peers[peer] = Outside(
        function=str(arms[peer].function),
        settings=shared | {"skewed": own["skewed"]},  # without what an earlier tuning chose
        composition=arms[peer].composition or "basic",
        python=python,
    )
scenario, rows = open_scenario(Path(population).parent), inference.scenarios[name].rows
with kept(python):
    tried = pd.DataFrame(try_candidates(name, scenario, rows or inference.rows, study.seed, peers))
write_table(choose(tried), Path(output))
