"""Usage: draw_originals.py SEED SIMULATION ROWS NUMBER OUTPUT"""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.runs.originals import draw_originals

seed, simulation, rows, number, output = sys.argv[1:]
draw_originals(SIMULATIONS[simulation], simulation, int(seed), int(rows), int(number), Path(output))
