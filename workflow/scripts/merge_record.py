"""Usage: merge_record.py PRESET

Adds what results/PRESET has finished to the record. No rule runs this: see `make record`.
"""

import sys
from pathlib import Path

from dipstick.papers.ganev.record import scored_fits
from dipstick.papers.study import configure, recorded_studies
from dipstick.runs.record import FOLDER
from dipstick.runs.record.merging import merge

source, root = Path("results", sys.argv[1]), Path(__file__).resolve().parents[2]
try:
    studies = recorded_studies(root, configure(root, {"preset": "record"}))
    print(merge(source, studies, FOLDER, scored_fits(source / "disparity")))
except ValueError as error:
    sys.exit(str(error))
