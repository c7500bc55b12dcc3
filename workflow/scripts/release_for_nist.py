"""Usage: release_for_nist.py TABLE SCHEMA SEED SCORES

The tables are written beside SCORES, whose folder is named COLUMNS_EPSILON_DELTA_REPLICATION.
"""

import sys
from pathlib import Path

from dipstick.papers.leaderboard.nist import release
from dipstick.privacy.budget import Budget

table, schema, seed, output = *map(Path, sys.argv[1:3]), int(sys.argv[3]), Path(sys.argv[4])
columns, epsilon, delta, replication = output.parent.name.split("_")
scores = release(table, schema, columns, Budget(float(epsilon), float(delta)), seed, output.parent)
scores.assign(replication=replication).to_csv(output, index=False)
