"""Usage: verify_record.py CONFIG VERDICTS PART.json... MODEL.npz...

The recomputed blocks lie beside CONFIG. The parts are those from which they were sampled.
"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.papers.ganev.record import verify_fit
from dipstick.papers.study import saved_study
from dipstick.runs.record import Record
from dipstick.runs.record.sampling import sample
from dipstick.runs.record.verification import DIFFERS, verify
from dipstick.runs.storage import write_table

config, output, *inputs = map(Path, sys.argv[1:])
parts, models = ([path for path in inputs if path.suffix == kind] for kind in (".json", ".npz"))
record = Record(parts)
sampled = sample(record, saved_study(config))
files = dict(zip(sampled.fits, models, strict=False))
fits = pd.DataFrame(verify_fit(record.fits[name], files.get(name), record) for name in sampled.fits)
blocks = verify(record, sampled, config.parent / "blocks/verify")
verdicts = pd.concat([blocks, fits]).astype({"m": "Int64"})
print(verdicts.astype(object).fillna("").to_string(index=False))
print("; ".join(f"{verdict}: {n}" for verdict, n in verdicts.verdict.value_counts().items()))
if (verdicts.verdict == DIFFERS).any():
    sys.exit("Some recomputed results differ from the record.")
write_table(verdicts, output)
