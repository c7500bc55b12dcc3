"""Usage: merge_record.py PRESET

Adds what results/PRESET has finished to the record. No rule runs this: see `make record`.
"""

import sys
from pathlib import Path

import yaml

from dipstick.runs.presets import resolve
from dipstick.runs.record.index import FOLDER
from dipstick.runs.record.merging import merge

try:
    study = resolve(yaml.safe_load(Path("config.yaml").read_bytes()), {"preset": "record"})
    print(merge(Path("results", sys.argv[1]), study, FOLDER))
except ValueError as error:
    sys.exit(str(error))
