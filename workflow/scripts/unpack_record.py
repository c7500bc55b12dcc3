"""Usage: unpack_record.py CONFIG

The result files are written beside CONFIG.
"""

import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.runs.config import Study
from dipstick.runs.record.description import describe
from dipstick.runs.record.index import Record
from dipstick.runs.record.reading import unpack_disparity, unpack_inference

config, record = Path(sys.argv[1]), Record()
unpack_inference(record, config.parent / "inference")
unpack_disparity(
    record, Study.model_validate_json(config.read_bytes()), config.parent / "disparity"
)
write_text(config.parent / "contents.html", describe(record))
