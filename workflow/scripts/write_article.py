"""Usage: write_article.py CONFIG_JSON OUTPUT STUDY[,STUDY] REVISED_JSON VEGA_JS VEGA_LITE_JS"""

import json
import sys
from pathlib import Path

from dipstick.files import write_text
from dipstick.papers.overview.article import article
from dipstick.papers.report.results import Results

config, output, studies, revised, *scripts = sys.argv[1:]
results, plotter = Results(Path(config).parent), [*map(Path, scripts)]
write_text(output, article(results, studies.split(","), plotter, json.loads(revised)))
