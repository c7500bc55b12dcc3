"""Usage: summarise_replications.py CONFIG

The blocks lie beside CONFIG, and the result files are written there.
"""

import sys
from pathlib import Path

from dipstick.papers.study import saved_study
from dipstick.runs.record import Record
from dipstick.runs.record.reading import replications_of
from dipstick.runs.schedule import finished_blocks, inference_work
from dipstick.runs.summary import combine_block, join, read_blocks, troubles, write_results

study, folder = saved_study(sys.argv[1]), Path(sys.argv[1]).parent
record = Record.used_by(study)
work = inference_work(study, finished_blocks(folder / "blocks"), record.held)
held, computed = record.split(work)
parts = [replications_of(record, held)] if held else []
parts += map(combine_block, read_blocks(folder / "blocks", computed))
cells = write_results(join(parts), study.inference.rules(), folder / "inference")
for line in troubles(cells):
    print(line)
