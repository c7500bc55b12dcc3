"""Usage: summarise_replications.py REPLICATIONS SUMMARY"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.runs.storage import write_table
from dipstick.runs.summary import summarise_replications

replications, summary = map(Path, sys.argv[1:])
write_table(summarise_replications(pd.read_parquet(replications)), summary)
