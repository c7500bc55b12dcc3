"""Usage: draw_originals.py SEED SIMULATION ROWS NUMBER OUTPUT"""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.runs.originals import draw_originals

seed, simulation, rows, number, output = sys.argv[1:]
draw_originals(DESIGNS[simulation], simulation, int(seed), int(rows), int(number), Path(output))
