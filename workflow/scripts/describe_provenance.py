"""Usage: describe_provenance.py CONFIG_JSON OUTPUT OTHER_PRESETS_JSON"""

import json
import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.overview.provenance import run_page

config, output, recorded = sys.argv[1:]
write_text(output, run_page(Path(config).parent, json.loads(recorded)))
