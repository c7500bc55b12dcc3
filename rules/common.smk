import fcntl
import json
import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import snakemake
import yaml

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT / "src"))
# Conda jobs lose the caller's PYTHONPATH, and the library is installed in none of their envs.
SOURCE = shlex.quote(str(ROOT / "src"))
shell.prefix(f"set -euo pipefail; export PYTHONPATH={SOURCE}; unset PYTHONDONTWRITEBYTECODE; ")
# Compiling every module of an env takes longer than installing it, so jobs compile what they use.
os.environ.setdefault("PIP_COMPILE", "0")

from dipstick.runs.record.index import Record
from dipstick.runs.announcement import announce
from dipstick.runs.machine import usable_memory_mb
from dipstick.runs.presets import resolve
from dipstick.runs.provenance import revision
from dipstick.runs.schedule import cost, equivalence_work, finished_blocks, inference_work
from dipstick.runs.sources import fingerprint, sources

# There is no `configfile:` directive, so `config` holds the user's own keys and nothing else.
USER_CONFIG = json.dumps(config, default=str)
try:
    study = resolve(yaml.safe_load((ROOT / "config.yaml").read_bytes()), config)
    OUT = f"results/{study.preset}"
    FROM_RECORD = study.preset == "record"
    if FROM_RECORD:
        RECORD = Record.to_draw(study)
        BLOCKS = [entry.block for entry in RECORD.blocks]
    else:
        RECORD, FINISHED = Record.used_by(study), finished_blocks(Path(OUT, "blocks"))
        INFERENCE = inference_work(study, FINISHED, RECORD.held)
        BLOCKS = [block for block, _ in INFERENCE]
        WORK = {
            "inference": RECORD.split(INFERENCE)[1],
            "equivalence": equivalence_work(study, FINISHED),
        }
        FITS = study.disparity.fits()
        for name in RECORD.fits_of(study):
            del FITS[name]
except ValueError as error:
    sys.exit(str(error))

DISPARITY = f"{OUT}/disparity"
if workflow.is_main_process and not find_spec("pygments"):
    sys.exit("The report needs pygments: pip install 'snakemake[reports]'")
if workflow.is_main_process and not FROM_RECORD:
    cores = min(workflow._cores or 1, os.cpu_count())
    scored = {name for name in FITS if Path(DISPARITY, "fits", f"{name}.npz").exists()}
    logger.info(announce(study, WORK, FINISHED | scored, FITS.values(), cores))
    for conflict in RECORD.conflicts(study) if RECORD.parts else ():
        logger.warning(f"Not taken from the record: {conflict}.")

# The files that each named target's page shows. Each rule file adds its own.
TARGETS = {}


# Whatever --cores says, start no more than this machine holds. --resources overrides both.
for name, total in {"mem_mb": max(2000, usable_memory_mb()), "gpu": 1}.items():
    if name not in workflow.global_resources:
        workflow.register_resource(name, total)


include: "inputs/report.smk"


def env(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def script(name):
    return str(ROOT / "workflow" / "scripts" / f"{name}.py")


def lock_working_directory():
    try:
        fcntl.flock(os.open(".snakemake", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("Another run is using this directory. Wait for it, or stop it.")


def lift_default_rate_limit():
    """Under a rate limit, each finished job leaves a timer that keeps rescanning the waiting ones.

    After a few hundred jobs the scheduler takes a core, and no flag turns the limit off.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
