"""Usage: score_real_images.py SETTING SEED IMAGES SCORES"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from dipstick.papers.ganev import storage
from dipstick.papers.ganev.evaluation import evaluate
from dipstick.papers.ganev.images import Images

setting, seed, source, output = sys.argv[1:]
images = Images.load(Path(source))
scores = evaluate([images.setting(setting, int(seed))], images)
origin = {"seed": int(seed), "data": asdict(images.facts)}
storage.save(Path(output), **scores, origin=json.dumps(origin))
