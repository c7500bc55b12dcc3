"""Usage: write_article.py CONFIG_JSON OUTPUT STUDY[,STUDY] VEGA_JS VEGA_LITE_JS"""

import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.overview.article import article
from dipstick.papers.report.results import Results

config, output, studies, *plotter = sys.argv[1:]
write_text(output, article(Results(Path(config).parent), studies.split(","), [*map(Path, plotter)]))
