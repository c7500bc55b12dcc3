"""Usage: judge_results.py CONFIG_JSON inference|disparity"""

import sys
from pathlib import Path

from dipstick.papers.overview.judging import judge
from dipstick.papers.report.results import Results

config, study = sys.argv[1:]
judge(study, Results(Path(config).parent))
