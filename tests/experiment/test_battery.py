import numpy as np
import pytest

from dipstick.experiment.battery import KINDS, battery
from dipstick.formulas.design import Design
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import load_schema


def table_of(fields, rows=600):
    rng = np.random.default_rng(0)
    schema = load_schema({"fields": fields})
    sizes = [len(field.levels) or 40 for field in schema.fields]
    return rng.integers(sizes, size=(rows, len(sizes))).astype(float), schema


def number(name):
    return {"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": 50}}


def levels(name, enum):
    return {"name": name, "constraints": {"enum": list(enum)}}


def test_it_draws_eight_analyses_of_each_kind_that_the_table_answers():
    fields = [number("x"), number("a b"), number("z"), levels("g", "abc"), levels("h", ["n'", "y"])]
    table, schema = table_of(fields)
    drawn = battery(table, schema)
    assert {kind: len(found) for kind, found in drawn.items()} == dict.fromkeys(KINDS, 8)
    analyses = [analysis for found in drawn.values() for analysis in found]
    assert len({analysis.label for analysis in analyses}) == 40
    assert {analysis.family for analysis in analyses} == {"gaussian", "binomial"}
    for analysis in analyses:
        design = Design(analysis, schema)
        arrays = design.encode(to_frame(table, schema))
        assert np.isfinite(design.fit(arrays).variances).all()
        assert bool(analysis.subgroup) == (0.03 * 600 <= len(arrays.y) <= 0.5 * 600)
    assert battery(table, schema) == drawn != battery(table, schema, seed=1)


@pytest.mark.parametrize("rows", [0, 5, 600])
def test_a_kind_that_the_columns_do_not_allow_is_empty(rows):
    drawn = battery(*table_of([levels(name, "ab") for name in "ghk"], rows))
    assert not drawn["logs and squares"] and not drawn["thresholds and bands"]
    assert bool(drawn["main effects"]) == (rows == 600)
