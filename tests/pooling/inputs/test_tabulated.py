import io

import numpy as np
import pandas as pd
import pytest

from dipstick.pooling.inputs.estimates import from_tables


def read(text):
    """Three copies of this table, whose estimates differ."""
    table = pd.read_csv(io.StringIO(text.replace(";", "\n")))
    return {f"copy {i}": table.assign(estimate=table["estimate"] + i / 1000) for i in range(3)}


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("y.level,term,estimate,std.error;bus,x,1,1;car,x,2,1", ["bus: x", "car: x"]),
        ("contrast,null.value,estimate,SE;b - a,0,1,1;c - a,0,2,1", ["b - a", "c - a"]),
        ("term,contrast,estimate,std.error;g,b - a,1,1;g,c - a,2,1", ["g: b - a", "g: c - a"]),
        ("eq,parm,estimate,stderr;count,x,1,1;inflate,x,2,1", ["count: x", "inflate: x"]),
        ("term,tau,estimate,se;x,0.25,1,1;x,0.5,2,1", ["x | tau = 0.25", "x | tau = 0.5"]),
        ("df,sex,estimate,SE;8,f,1,1;9,m,2,1", ["sex = f", "sex = m"]),
        ("group,term,estimate,std.error;a,x,1,1;b,z,2,1", ["x", "z"]),
    ],
)
def test_a_row_is_named_by_as_many_columns_as_it_takes(text, terms):
    tables = read(text)
    tables["copy 1"] = tables["copy 1"][::-1]
    per_copy = from_tables(tables)
    assert per_copy.terms == terms and not per_copy.warnings
    assert per_copy.estimates.mean(axis=0) == pytest.approx([1.001, 2.001])


def test_a_robust_error_is_used_and_named():
    tables = read("term,estimate,std.error,robust.se;treated,0.4,0.1,0.3")
    per_copy = from_tables(tables)
    assert per_copy.variances == pytest.approx(np.full((3, 1), 0.09))
    assert "robust.se" in per_copy.facts["Errors"] and "robust.se" in per_copy.warnings[0]
    del tables["copy 2"]["robust.se"]
    with pytest.raises(ValueError, match=r"In copy 2, .*'robust\.se'"):
        from_tables(tables)


def test_each_copy_may_come_from_another_program():
    tables = read("term,estimate,std.error,p,P;x,1,2,0,1")
    tables["copy 1"].columns = ["Parm", "Estimate", "stderr", "p", "z"]
    tables["copy 2"] = tables["copy 2"].drop(columns="std.error").assign(variance=4)
    assert from_tables(tables).variances.tolist() == [[4]] * 3


def test_rows_without_an_error_in_any_copy_are_left_out():
    tables = read("group,term,estimate,std.error;,x,1,1;,z,1,1;school,sd,2,;class,sd,3,")
    per_copy = from_tables(tables)
    assert per_copy.terms == ["x", "z"] and "school: sd, class: sd" in per_copy.warnings[0]
    tables["copy 1"].loc[1, "std.error"] = np.nan
    with pytest.raises(ValueError, match="In copy 1, the variance of z is missing"):
        from_tables(tables)


@pytest.mark.parametrize(("estimate", "warned"), [(1.6487, True), (0.5, False)])
def test_ratios_beside_errors_of_their_logs_are_pointed_out(estimate, warned):
    per_copy = from_tables(read(f"term,estimate,std.error,statistic;x,{estimate},0.25,2"))
    assert any("seem to be ratios" in warning for warning in per_copy.warnings) == warned
