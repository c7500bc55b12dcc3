"""Usage: record_provenance.py KNOWN_JSON OUTPUT ENV_FILE..."""

import json
import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.runs.provenance import describe_run

known, output, *env_files = sys.argv[1:]
provenance = describe_run(json.loads(known), list(map(Path, env_files)))
write_text(output, json.dumps(provenance, indent=2))
