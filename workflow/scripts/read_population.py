"""Usage: read_population.py POPULATION DESCRIPTION <SCENARIO_JSON

The two files lie in one folder.
"""

import sys
import warnings
from pathlib import Path

from dipstick.runs.config.own_tables import OwnTable
from dipstick.runs.population import read_population

own = OwnTable.model_validate_json(sys.stdin.buffer.read())
warnings.showwarning = lambda message, *_, **__: print(f"Warning, {own.table}. {message}")
try:
    read_population(own, Path(sys.argv[1]).parent)
except ValueError as error:
    sys.exit(f"The scenario on {own.table} cannot run. {error}")
