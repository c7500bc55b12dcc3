"""Usage: unpack_record.py CONFIG RULES_JSON

The result files are written beside CONFIG.
"""

import json
import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.ganev.record import unpack_disparity
from dipstick.papers.overview.provenance import record_page
from dipstick.papers.study import saved_study
from dipstick.runs.record import Record
from dipstick.runs.record.reading import unpack_inference

folder, record = Path(sys.argv[1]).parent, Record()
unpack_inference(record, folder / "inference", json.loads(sys.argv[2]))
unpack_disparity(record, saved_study(sys.argv[1]), folder / "disparity")
write_text(folder / "contents.html", record_page(record))
