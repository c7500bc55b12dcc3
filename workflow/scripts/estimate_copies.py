"""Usage: estimate_copies.py BLOCK_JSON ORIGINALS_FOLDER COPIES NOTES OUTPUT ENV_FILE..."""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.runs.blocks import Block
from dipstick.runs.estimation import estimate_block
from dipstick.runs.originals import open_scenario
from dipstick.runs.provenance import stamp
from dipstick.runs.storage import write_table

block = Block.from_json(sys.argv[1])
folder, copies, notes, output, *envs = map(Path, sys.argv[2:])
scenario = open_scenario(folder) if block.table else SIMULATIONS[block.simulation]
estimates = estimate_block(block, scenario, folder, copies, notes)
estimates.attrs = {"block": sys.argv[1], "run": stamp(envs)}
write_table(estimates, output)
