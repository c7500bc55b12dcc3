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


include: "machine.smk"


from dipstick.runs.record.index import Record
from dipstick.runs.announcement import announce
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

share_machine(study.device)
DISPARITY = f"{OUT}/disparity"
if IS_MAIN and not find_spec("pygments"):
    sys.exit("The report needs pygments: pip install 'snakemake[reports]'")
if IS_MAIN and not FROM_RECORD:
    scored = {name for name in FITS if Path(DISPARITY, "fits", f"{name}.npz").exists()}
    logger.info(announce(study, WORK, FINISHED | scored, FITS.values(), CORES))
    for conflict in RECORD.conflicts(study) if RECORD.parts else ():
        logger.warning(f"Not taken from the record: {conflict}.")

# The files that each named target's page shows. Each rule file adds its own.
TARGETS = {}


include: "inputs/report.smk"


def env(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def script(name):
    return str(ROOT / "workflow" / "scripts" / f"{name}.py")
