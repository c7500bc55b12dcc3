"""Usage: train_image_gan.py FIT_JSON SEED DEVICE IMAGES SETS"""

import json
import sys
from pathlib import Path

from dipstick.papers.ganev import storage
from dipstick.papers.ganev.images import Images
from dipstick.papers.ganev.jobs import Fit
from dipstick.papers.ganev.training import train
from dipstick.runs.machine import claim_gpu

fit, seed, device, images, output = sys.argv[1:]
if device == "cuda":
    claim_gpu()
outcome = train(Fit(**json.loads(fit)), Images.load(Path(images)), int(seed), device)
storage.save(Path(output), **outcome)
