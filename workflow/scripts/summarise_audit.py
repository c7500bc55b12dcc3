"""Usage: summarise_audit.py TABLE PAGE SCORES..."""

import sys
from pathlib import Path

import numpy as np

from dipstick.files import write_text
from dipstick.papers.audit.bounds import render, tabulate

table_path, page_path, *score_paths = map(Path, sys.argv[1:])
table = tabulate({path.stem: np.load(path) for path in score_paths})
write_text(table_path, table.to_csv(index=False))
write_text(page_path, render(table))
