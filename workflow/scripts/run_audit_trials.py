"""Usage: run_audit_trials.py SEED SUBJECT OUTPUT"""

import sys

import numpy as np

from dipstick.files import atomic
from dipstick.papers.audit import SUBJECTS
from dipstick.papers.audit.trials import run_trials

seed, subject, output = sys.argv[1:]
with atomic(output) as scratch:
    np.save(scratch, run_trials(SUBJECTS[subject], int(seed)))
