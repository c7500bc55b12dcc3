"""Usage: compare_engines.py CONFIG BLOCKS_FOLDER INTERVALS"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.papers.engines import compare_engines
from dipstick.papers.study import saved_study
from dipstick.runs.schedule import equivalence_work, finished_blocks
from dipstick.runs.storage import write_table
from dipstick.runs.summary import read_blocks

config, folder, output = map(Path, sys.argv[1:])
study = saved_study(config)
copies = pd.concat(read_blocks(folder, equivalence_work(study, finished_blocks(folder))))
write_table(compare_engines(copies, study.equivalence, study.seed), output)
