"""Usage: draw_items.py CONFIG_JSON STUDY GROUP"""

import sys
from pathlib import Path

from dipstick.papers.report.exhibits import write
from dipstick.papers.report.results import Results

config, study, group = sys.argv[1:]
results = Results(Path(config).parent)
for item in results.items(study):
    if item.group == group:
        write(item, results)
