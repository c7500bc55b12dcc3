"""Read a user's table once, into a folder from which a job in any env can open its scenario."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from dipstick.experiment.battery import battery
from dipstick.experiment.estimator import Estimator
from dipstick.experiment.fidelity import Fidelity
from dipstick.experiment.scenario import Table
from dipstick.files import atomic, write_text
from dipstick.formulas.sample import members
from dipstick.runs.config.own_tables import OwnTable, file_digest
from dipstick.schemas.arrays import to_array, to_frame
from dipstick.schemas.confidential import read_data


def read_population(own: OwnTable, folder: Path) -> None:
    """Whatever would fail in every replication fails here, before anything is synthesized."""
    path, schema = Path(own.table), own.scenario.schema
    if (found := file_digest(path)) != own.sha256:
        raise ValueError(f"{path} has the SHA-256 digest {found}, but {own.sha256} was expected.")
    array = to_array(read_data(path, schema, own.encoding, own.sheet), schema)
    among = members(to_frame(array, schema), own.battery if isinstance(own.battery, dict) else {})
    if not among.any():
        raise ValueError(f"battery: no row has {own.battery}. Give a level that the table holds.")
    kinds = battery(array[among], schema) if own.battery else {}
    Estimator(replace(own.scenario, load=lambda: Table(array)).with_battery(kinds))
    if own.fidelity:
        Fidelity(schema, array, **own.fidelity.model_dump())
    with atomic(folder / "population.npy") as scratch:
        np.save(scratch, array)
    domain = [asdict(column) for column in own.scenario.domain]
    drawn = {kind: [analysis.to_dict() for analysis in kinds[kind]] for kind in kinds}
    described = own.model_dump(mode="json") | {"domain": domain, "battery": drawn}
    write_text(folder / "scenario.json", json.dumps(described))
