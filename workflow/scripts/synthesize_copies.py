"""Usage: synthesize_copies.py BLOCK_JSON ORIGINALS_FOLDER COPIES NOTES"""

import sys
from pathlib import Path

from dipstick.runs.blocks import Block
from dipstick.runs.machine import claim_gpu
from dipstick.runs.synthesis import synthesize

block = Block.from_json(sys.argv[1])
if block.settings.get("device") == "cuda":
    claim_gpu()
synthesize(block, *map(Path, sys.argv[2:]))
