"""Usage: synthesize_copies.py BLOCK_JSON ORIGINALS_FOLDER COPIES NOTES"""

import sys
from pathlib import Path

from dipstick.runs.blocks import Block
from dipstick.runs.synthesis import synthesize

synthesize(Block.from_json(sys.argv[1]), *map(Path, sys.argv[2:]))
