"""Usage: estimate_copies.py BLOCK_JSON ORIGINALS_FOLDER COPIES NOTES OUTPUT ENV_FILE..."""

import sys
from pathlib import Path

from dipstick.runs.blocks import Block
from dipstick.runs.estimation import estimate_block
from dipstick.runs.provenance import stamp
from dipstick.runs.storage import write_table

originals, copies, notes, output, *envs = map(Path, sys.argv[2:])
estimates = estimate_block(Block.from_json(sys.argv[1]), originals, copies, notes)
estimates.attrs = {"block": sys.argv[1], "run": stamp(envs)}
write_table(estimates, output)
