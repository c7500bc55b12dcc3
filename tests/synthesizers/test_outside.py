import ast
import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dipstick.formulas.analysis import Analysis
from dipstick.privacy.budget import Budget, zcdp_epsilon, zcdp_rho
from dipstick.privacy.noise import Noise
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.outside import Outside, calling
from dipstick.synthesizers.protocol import Failure

DAYS = {"minimum": "1960-01-01", "maximum": "2030-01-01"}
SCHEMA = load_schema(
    {
        "fields": [
            {"name": "y", "type": "number", "constraints": {"minimum": 0, "maximum": 9}},
            {"name": "k", "type": "integer", "constraints": {"minimum": 0, "maximum": 9}},
            {"name": "g", "constraints": {"enum": ["NA", "2", "a"]}},
            {"name": "dose", "type": "integer", "categories": [10, 5]},
            {"name": "ill", "type": "boolean"},
            {"name": "day", "type": "date", "constraints": DAYS},
            {"name": "time", "type": "datetime", "constraints": DAYS},
        ]
    }
)
TABLE = np.array(
    [[0.5, 1, 0, 0, 1, -30, 86_400], [2.5, 7, 1, 1, 0, 19_000, 1.7e9 + 1], [math.nan] * 7]
)


def fit(function, tables=1, **options):
    method = Outside(function=function, **options).told(SCHEMA, [Analysis("y ~ g", robust=True)])
    plan = method.plan((), len(TABLE), Budget(2, 1e-6), 2)
    noise = [Noise(np.random.default_rng(seed)) for seed in range(tables)]
    models = [model for _, _, model in method.fit([TABLE] * tables, (), [plan], noise)]
    found = [
        m.reason if isinstance(m, Failure) else np.array([m.sample(3, None) for _ in range(2)])
        for m in models
    ]
    return found if tables > 1 else found[0]


def changed(change):
    return lambda table, schema, *, seed, **_: change(table.assign(y=seed))


def test_each_call_gets_a_share_a_seed_and_arguments_of_its_own():
    calls = []

    def vandal(table, schema, *, epsilon, delta, rows, seed, analyses, bins):
        pd.testing.assert_frame_equal(table, to_frame(TABLE, SCHEMA))
        assert schema["fields"][3]["constraints"]["enum"] == [10, 5]
        assert (analyses, bins) == ([{"formula": "y ~ g", "robust": True}], [4])
        calls.append((epsilon, delta, rows, type(seed)))
        schema["fields"].clear(), analyses.clear(), bins.clear()
        table["y"] = seed
        return table.iloc[:, ::-1]

    copies = fit(vandal, settings={"bins": [4]})
    assert calls == [(1, 5e-7, 3, int)] * 2
    assert copies[0, 0, 0] != copies[1, 0, 0]
    np.testing.assert_array_equal(copies[1, :, 1:], TABLE[:, 1:])


def test_a_function_that_takes_copies_gets_the_whole_budget_once():
    def together(table, schema, *, epsilon, delta, copies, **_):
        return (table.assign(y=epsilon + j, k=delta) for j in range(copies))

    assert fit(together, composition="zcdp")[:, 0, :2].tolist() == [[2, 1e-6], [3, 1e-6]]
    assert "a list of 2" in fit(lambda table, schema, copies, **_: table)


def test_values_may_come_back_as_text_or_as_other_numbers():
    def retyped(table):
        g, day = ["NA", 2, None], ["1969-12-02", "2022-01-08", None]
        return table.assign(g=g, day=day, ill=[1.0, 0.0, None], k=table.k.astype("category"))

    np.testing.assert_array_equal(fit(changed(retyped))[0, :, 1:], TABLE[:, 1:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: 1 / 0, "ZeroDivisionError: division by zero (test_outside.py:"),
        (lambda table: sys.exit("gave up"), "SystemExit: gave up"),
        (lambda table: table.to_numpy(), "returned ndarray, not a DataFrame"),
        (lambda table: table.rename(columns={"k": "K"}), "it lacks 'k' and adds 'K'"),
        (lambda table: pd.concat([table, table.k], axis=1), "repeats 'k'"),
        (lambda table: table[:2], "has 2 rows, but 3 were asked for"),
        (lambda table: table.assign(g="z"), "column 'g' holds 'z', not one of its levels"),
        (lambda table: table.assign(y=math.inf), "column 'y' holds 'inf', not a finite number"),
        (lambda table: table.assign(k="many"), "column 'k' holds 'many'"),
        (lambda table: table.assign(day="soon"), "column 'day' holds 'soon', not a date"),
    ],
)
@pytest.mark.filterwarnings("ignore:Could not infer format")
def test_a_bad_copy_is_a_failure_with_its_message(change, message):
    assert message in fit(changed(change))


def test_identical_copies_are_warned_of():
    with pytest.warns(UserWarning, match="identical copies"):
        fit(lambda table, schema, **_: table)


def test_the_global_generator_repeats_and_is_put_back():
    def careless(table, schema, **_):
        return table.assign(y=np.random.rand(3))  # noqa: NPY002

    before = np.random.get_state()[1:3]  # noqa: NPY002
    np.testing.assert_array_equal(fit(careless), fit(careless))
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        ("", "absent.py:f", "no file"),
        ("", "mine.py", "FILE.py:FUNCTION"),
        ("", "mine.py:f", "no function called f"),
        ("import absent_module", "mine.py:f", "cannot be imported: ModuleNotFoundError"),
        ("def f(", "mine.py:f", "cannot be imported: SyntaxError"),
        ("def f(table, schema, epsilon): ...", "mine.py:f", "unexpected keyword argument 'delta'"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused(tmp_path, source, reference, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(ValueError, match=message):
        fit(f"{tmp_path}/{reference}")


def test_another_interpreter_gives_the_same_copies_and_survives_a_crash(tmp_path):
    (tmp_path / "engine.py").write_text("def jitter(seed): return seed % 1000")
    (tmp_path / "mine.py").write_text(
        "import os, pathlib, sys, engine\n"
        "def f(table, schema, *, seed, crash=None, **_):\n"
        "    print('chatter')\n"
        "    if crash and not os.path.exists(crash):\n"
        "        assert 'dipstick' not in sys.modules\n"
        "        pathlib.Path(crash).touch(), os._exit(7)\n"
        "    return table.assign(y=engine.jitter(seed))\n"
    )
    function, settings = f"{tmp_path}/mine.py:f", {"crash": str(tmp_path / "crashed")}
    first, second = fit(function, 2, python=sys.executable, settings=settings)
    assert "ended with status 7" in first
    np.testing.assert_array_equal(second, fit(function, 2)[1])


def test_what_runs_in_a_users_env_needs_no_new_python_and_no_other_package():
    tree = ast.parse(Path(calling.__file__).read_text("utf-8"), feature_version=(3, 8))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert names - sys.stdlib_module_names == {"numpy", "pandas"}


@pytest.mark.parametrize(("rho", "delta"), [(1e-4, 1e-9), (0.01763, 1e-6), (0.5, 1e-5), (40, 0.01)])
def test_zcdp_is_converted_as_opendp_converts_it(rho, delta):
    import opendp.prelude as dp

    dp.enable_features("contrib")
    space = dp.atom_domain(T=float, nan=False), dp.absolute_distance(T=float)
    gaussian = dp.m.make_gaussian(*space, scale=(2 * rho) ** -0.5)
    theirs = dp.c.make_zCDP_to_approxDP(gaussian).map(1.0).epsilon(delta)
    assert zcdp_epsilon(rho, delta) == pytest.approx(theirs, rel=1e-6)
    assert zcdp_rho(Budget(theirs, delta)) == pytest.approx(rho, rel=1e-6)


def test_zcdp_shares_rho_among_the_copies():
    method = Outside(function=print, composition="zcdp")
    share = method.share(method.plan((), 10, Budget(2, 1e-6), 5))
    assert (round(share.epsilon, 4), share.delta) == (0.8413, 1e-6)
