"""Usage: verify_record.py CONFIG BLOCKS_FOLDER VERDICTS"""

import sys
from pathlib import Path

from dipstick.papers.study import saved_study
from dipstick.runs.record.index import Record
from dipstick.runs.record.sampling import sample
from dipstick.runs.record.verification import DIFFERS, verify
from dipstick.runs.storage import write_table

config, folder, output = map(Path, sys.argv[1:])
record, study = Record(), saved_study(config)
verdicts = verify(record, sample(record, study), folder)
print(verdicts.to_string(index=False, na_rep=""))
print("; ".join(f"{verdict}: {n}" for verdict, n in verdicts.verdict.value_counts().items()))
if (verdicts.verdict == DIFFERS).any():
    sys.exit("Some recomputed blocks differ from the record.")
write_table(verdicts, output)
