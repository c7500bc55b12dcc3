"""Usage: summarise_disparity.py CONFIG IMAGES

The scores lie in the folder of IMAGES, and the summaries are written there.
"""

import sys
from pathlib import Path

from dipstick.papers.ganev.images import Images
from dipstick.papers.ganev.summary import read_scores, summarise
from dipstick.papers.study import saved_study
from dipstick.runs.record import Record

study, images = saved_study(sys.argv[1]), Path(sys.argv[2])
facts, folder = Images.load(images).facts, images.parent
recorded = Record.used_by(study).fits_of(study)
if recorded and facts.name != "MNIST":
    sys.exit("mnist_dir does not hold MNIST, as the record's fits need. Set record.use: false.")
fits = read_scores(folder / "fits", study.disparity.fits().keys() - recorded.keys())
fits |= {name: fit.outcome for name, fit in recorded.items()}
real = read_scores(folder / "real", study.disparity.settings)
summarise(study.disparity, facts, real, fits, folder)
