"""docs/privacy.md lists the files that see real rows. These releases show that it is true."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dipstick
from dipstick.cli.main import main
from dipstick.privacy import table
from dipstick.releases.request import METHODS

SOURCE = Path(dipstick.__file__).parent
MANUAL = Path(__file__).parents[2] / "docs" / "privacy.md"
ROWS = 3001
"""Nothing that is synthetic has this length."""


def listed():
    """The files of the manual's table, and the folders that it names beside them."""
    section = MANUAL.read_text("utf-8").split("## What to review")[1].split("\n## ")[0]
    cells = " ".join(line.split("|")[1] for line in section.splitlines() if line.startswith("|"))
    return set(re.findall(r"`(\S+\.py)`", cells)), tuple(re.findall(r"`(\S+/)`", cells))


def is_real(value):
    if isinstance(value, table.PrivateTable):
        return True
    tables = np.ndarray | pd.DataFrame | pd.Series | pa.Table
    return isinstance(value, tables) and ROWS in value.shape


def files_that_see_rows(action):
    """Those with a function that holds real rows or their table, or that the table runs."""
    found = set()

    def watch(frame, event, _):
        file = frame.f_code.co_filename
        if event != "return" or file in found or not file.startswith(str(SOURCE)):
            return
        caller = frame
        while caller and caller.f_code.co_filename != table.__file__:
            caller = caller.f_back
        if caller or any(map(is_real, frame.f_locals.values())):
            found.add(file)

    sys.setprofile(watch)
    try:
        action()
    finally:
        sys.setprofile(None)
    return {Path(file).relative_to(SOURCE).as_posix() for file in found}


@pytest.mark.filterwarnings("ignore")
def test_the_manual_lists_exactly_the_files_that_see_real_rows(frame, schema, tmp_path):
    frame, data, described = frame[:ROWS].copy(), tmp_path / "data.csv", tmp_path / "schema.json"
    frame.loc[::7, "x"] = np.nan
    frame.to_csv(data, index=False)
    described.write_text(json.dumps(schema))
    # No other test has this ε, so its calibration is not in a cache.
    options = {"epsilon": 5.01, "delta": 1e-6, "copies": 2, "rows": 500}
    command = ["release", str(data), f"--schema={described}", "--analysis=y ~ x + g"]
    command += [f"--{name}={value}" for name, value in options.items()]

    def release():
        dipstick.release(frame, schema, method="moments", **options)
        people = schema | {"person": {"column": "who", "most_rows": 2}}
        dipstick.release(frame.assign(who=frame.index // 2), people, epsilon=1, delta=1e-6)
        for method in METHODS:
            for last in "--dry-run", f"--out={tmp_path / method}":
                with pytest.raises(SystemExit, match="0"):
                    main([*command, f"--method={method}", last])

    files, folders = listed()
    seen = files_that_see_rows(release)
    sources = {p.relative_to(SOURCE).as_posix(): p.read_text("utf-8") for p in SOURCE.rglob("*.py")}
    importing = {name for name, text in sources.items() if f"from {table.__name__} import" in text}
    # These serve the study, and no release.
    importing -= {"synthesizers/mixture/measure.py", "papers/audit/trials.py"}
    assert {name for name in seen | importing if not name.startswith(folders)} == files
    assert all(any(name.startswith(folder) for name in seen) for folder in folders)
