"""Usage: train_image_gan.py FIT_JSON SEED DEVICE IMAGES SETS"""

import sys
from pathlib import Path

from dipstick.papers.ganev.images import Images
from dipstick.papers.ganev.jobs import Training
from dipstick.papers.ganev.training import train
from dipstick.runs.machine import claim_gpu
from dipstick.runs.storage import save_arrays

fit, seed, device, images, output = sys.argv[1:]
if device == "cuda":
    claim_gpu()
outcome = train(Training.from_json(fit), Images.load(Path(images)), int(seed), device)
save_arrays(Path(output), **outcome)
