"""Usage: draw_disparity.py FOLDER sheets|no_sheets"""

import sys
from pathlib import Path

from dipstick.papers.ganev.report.draw import draw

draw(Path(sys.argv[1]), sheets=sys.argv[2] == "sheets")
