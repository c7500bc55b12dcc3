"""Usage: combine_copies.py CONFIG BLOCKS_FOLDER REPLICATIONS CELLS"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.runs.combination import COLUMNS, combine_copies, count_outcomes, read_blocks
from dipstick.runs.config import Study
from dipstick.runs.record.index import Record
from dipstick.runs.record.reading import replications_of
from dipstick.runs.schedule import finished_blocks, inference_work
from dipstick.runs.storage import write_table

config, folder, replications_file, cells_file = map(Path, sys.argv[1:])
study = Study.model_validate_json(config.read_bytes())
record = Record.used_by(study)
held, computed = record.split(inference_work(study, finished_blocks(folder), record.held))
parts = [replications_of(record, held)] if held else []
parts += map(combine_copies, read_blocks(folder, computed))
replications = pd.concat(parts, ignore_index=True)
write_table(replications[COLUMNS], replications_file)
write_table(count_outcomes(replications), cells_file)
