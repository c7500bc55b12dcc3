"""Usage: draw_equivalence.py CONFIG_JSON"""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.report.equivalence import draw_equivalence

(config,) = sys.argv[1:]
draw_equivalence(Path(config).parent)
