"""Usage: synthesize_copies.py BLOCK_JSON ORIGINALS_FOLDER COPIES NOTES"""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.runs.blocks import Block
from dipstick.runs.machine import claim_gpu
from dipstick.runs.originals import open_scenario
from dipstick.runs.sources import check_unedited
from dipstick.runs.synthesis import synthesize_block

block, (folder, copies, notes) = Block.from_json(sys.argv[1]), map(Path, sys.argv[2:])
scenario = open_scenario(folder) if block.table else SIMULATIONS[block.simulation]
if block.device == "cuda":
    claim_gpu()
try:
    if block.function:
        check_unedited(block.function, block.code)
    synthesize_block(block, scenario, folder, copies, notes)
except ValueError as error:
    if block.function:
        sys.exit(str(error))
    raise
