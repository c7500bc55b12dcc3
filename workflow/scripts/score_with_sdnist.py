"""Usage: score_with_sdnist.py SCHEMA OUR_SCORES OUTPUT

Adds SDNist's scores of the tables beside OUR_SCORES. SDNist would download its data, so it is
given a folder with the original and with descriptions that are made from the schema.
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from sdnist.load import TestDatasetName
from sdnist.report import Dataset, ReportData, ReportUIData
from sdnist.report.score.utility import KMarginal, LinearRegressionReport, PropensityMSE
from sdnist.utils import SimpleLogger

schema_file, ours, output = map(Path, sys.argv[1:])
scratch = tempfile.TemporaryDirectory()
root, types, dictionary = Path(scratch.name), dict[str, Any](), defaultdict[str, Any](dict)
for field in json.loads(schema_file.read_bytes())["fields"]:
    name, limits = field["name"], field["constraints"]
    levels = limits.get("enum") or range(limits["minimum"], limits["maximum"] + 1)
    values: Any = {str(one): {"name": ""} for one in levels} if len(levels) <= 20 else {"min": 0}
    values |= {} if limits["required"] else {"N": ""}
    dictionary[name]["values"] = values
    types[name] = {"min": 0} if "min" in values else {"values": list(values)}
    types[name] |= {"has_null": True, "null_value": "N"} if "N" in values else {}
    types[name]["dtype"] = "object" if "N" in values or name == "PUMA" else "float64"
dictionary["DENSITY"]["values"]["max"] = 52864.7  # as in NIST's dictionary, since it sets the bins
(root / "national").mkdir()
(root / "national/national2019.csv").symlink_to(ours.resolve().with_name("original.csv"))
for name, content in {
    "national/national2019": {"schema": types},
    "data_dictionary": dictionary,
    "mappings": {"PUMA": dictionary["PUMA"]["values"]},
    "config": {},
}.items():
    (root / f"{name}.json").write_text(json.dumps(content))


def score(rows: str) -> pd.Series:
    table = pd.read_csv(ours.with_name(f"{rows}.csv"), low_memory=False)
    # SDNist has no bin for a density under 1, and fails on one.
    table.update(table.filter(["DENSITY"]).clip(lower=1))
    table.to_csv(path := root / "scored.csv", index=False)
    data = Dataset(path, SimpleLogger(), TestDatasetName.national2019, root, download=False)
    areas = data.config["k_marginal"]["group_features"]
    found = {
        "k_marginal": KMarginal(data.d_target_data, data.d_synthetic_data, areas).compute_score(),
        "pmse": PropensityMSE(data.t_target_data, data.t_synthetic_data, root).compute_score(),
    }
    regressions = LinearRegressionReport(data, ReportUIData(root), ReportData(root)).eval_data
    for group, (fit, _) in regressions.items():
        found |= {f"slope_{group}": fit.s_slope, f"original_slope_{group}": fit.t_slope}
    return pd.Series(found)


scores = pd.read_csv(ours)
scores.join(scores.rows.apply(score)).to_csv(output, index=False)
