"""Usage: compare_engines.py CONFIG BLOCKS_FOLDER INTERVALS"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.papers.study import saved_study
from dipstick.runs.combination import read_blocks
from dipstick.runs.equivalence import compare_engines
from dipstick.runs.schedule import equivalence_work, finished_blocks
from dipstick.runs.storage import write_table

config, folder, output = map(Path, sys.argv[1:])
study = saved_study(config)
copies = pd.concat(read_blocks(folder, equivalence_work(study, finished_blocks(folder))))
write_table(compare_engines(copies, study.equivalence, study.seed), output)
