"""Make two copies of a table, in any env. Usage: contract.py METHOD SIMULATION TABLE.npy"""

import sys

import numpy as np

from dipstick.experiment.copies import synthesize
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.privacy.budget import Budget
from dipstick.runs.methods import METHODS
from dipstick.seeds import stream


def make_copies(name, simulation, table):
    scenario = SIMULATIONS[simulation]
    method = scenario.tell(METHODS[name]())
    table.flags.writeable = False
    plans = [method.plan(scenario.domain, len(table), Budget(1, 2e-6), 2)]
    made = synthesize(method, scenario.domain, [table], plans, 2, lambda *at: stream(1, *at))
    return np.array([copy.copy() for _, copy in made])


if __name__ == "__main__":
    name, simulation, path = sys.argv[1:]
    np.save(path, make_copies(name, simulation, np.load(path)))
