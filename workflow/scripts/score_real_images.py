"""Usage: score_real_images.py SETTING SEED IMAGES SCORES"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from dipstick.papers.ganev.evaluation import evaluate
from dipstick.papers.ganev.images import Images
from dipstick.runs.storage import save_arrays

setting, seed, source, output = sys.argv[1:]
images = Images.load(Path(source))
scores = evaluate([images.setting(setting, int(seed))], images)
origin = {"seed": int(seed), "data": asdict(images.facts)}
save_arrays(Path(output), **scores, origin=json.dumps(origin))
