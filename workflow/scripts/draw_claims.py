"""Usage: draw_claims.py CONFIG_JSON"""

import sys
from pathlib import Path

from dipstick.papers.claims.draw import draw_claims

draw_claims(Path(sys.argv[1]).parent)
