"""Usage: write_claims.py CONFIG_JSON"""

import sys
from pathlib import Path

from dipstick.papers.overview.judging import write_claims

write_claims(Path(sys.argv[1]).parent)
