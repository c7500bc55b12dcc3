"""Usage: score_synthetic_images.py FIT_JSON SEED IMAGES SETS SCORES ENV_FILE..."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from dipstick.papers.ganev.evaluation import evaluate
from dipstick.papers.ganev.images import Images
from dipstick.runs.provenance import stamp
from dipstick.runs.storage import load_arrays, save_arrays

source, sets, output, *envs = map(Path, sys.argv[3:])
images, outcome = Images.load(source), load_arrays(sets)
scores = evaluate(outcome.pop("sets"), images)
origin = {
    "fit": json.loads(sys.argv[1]),
    "seed": int(sys.argv[2]),
    "data": asdict(images.facts),
    "run": stamp(envs),
}
save_arrays(output, **outcome, **scores, origin=json.dumps(origin))
