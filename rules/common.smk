import json
import os
import shlex
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import snakemake

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT / "src"))


include: "machine.smk"


from dipstick.papers.study import configure, recorded_studies
from dipstick.runs.schedule import announce
from dipstick.runs.jobs import finished
from dipstick.runs.provenance import revision
from dipstick.runs.record import Record, recorded_rules
from dipstick.runs.schedule import equivalence_work, finished_blocks, inference_work
from dipstick.runs.sources import fingerprint, image_sources, sources

# There is no `configfile:` directive, so `config` holds the user's own keys and nothing else.
USER_CONFIG = json.dumps(config, default=str)
try:
    study = configure(ROOT, config, CONFIG_FILES)
    OUT = f"results/{study.preset}"
    DISPARITY = f"{OUT}/disparity"
    FROM_RECORD = study.preset == "record"
    if FROM_RECORD:
        RECORDED = recorded_studies(ROOT, study)
        RECORD = Record.to_draw(*RECORDED)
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
if IS_MAIN and not find_spec("pygments"):
    sys.exit("The report needs pygments: pip install 'snakemake[reports]'")
if IS_MAIN and not FROM_RECORD:
    costs = {
        target: {b.name: b.cost(study.inference.known[b.simulation]) for b, _ in work}
        for target, work in WORK.items()
    }
    costs["disparity"] = {name: study.disparity.cost(fit) for name, fit in FITS.items()}
    if all(block.table for block in BLOCKS):
        costs = {"inference": costs["inference"]}
    done = FINISHED | finished(Path(DISPARITY, "fits"), ".npz")
    logger.info(announce(study.preset, costs, done, CORES))
    for conflict in RECORD.conflicts(study) if RECORD.parts else ():
        logger.warning(f"Not taken from the record: {conflict}.")

INFERENCE_RESULTS = multiext(
    f"{OUT}/inference/", "replications.parquet", "cells.csv", "estimands.csv", "summary.csv"
)

# The files that each named target's page shows. Each rule file adds its own.
TARGETS = {}


include: "inputs/report.smk"


def env(name):
    return str(ROOT / "envs" / f"{name}.yaml")


def script(name):
    return str(ROOT / "workflow" / "scripts" / f"{name}.py")


@cache
def code(script_name, env_name, *files):
    """A digest of all that a job runs. As a parameter, it reruns the job when any of it changes."""
    return fingerprint(*files, script(script_name), env(env_name))
