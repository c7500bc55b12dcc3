"""Usage: describe_provenance.py CONFIG_JSON OUTPUT"""

import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.runs.provenance_page import provenance

config, output = sys.argv[1:]
write_text(output, provenance(Path(config).parent))
