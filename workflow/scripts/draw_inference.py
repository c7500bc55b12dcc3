"""Usage: draw_inference.py GROUP CONFIG_JSON"""

import sys
from pathlib import Path

from dipstick.papers.nombo_charest.experiments.draw import draw_experiments
from dipstick.papers.nombo_charest.report.draw import draw_group

group, config = sys.argv[1:]
if group == "experiments":
    draw_experiments(Path(config).parent)
else:
    draw_group(group, Path(config).parent)
