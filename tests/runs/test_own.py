"""A user's own table and synthesizer, from the config to the result files."""

import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from dipstick.papers.leaderboard.scores import leaderboard
from dipstick.papers.study import Papers
from dipstick.runs.schedule import inference_work
from dipstick.runs.sources import synthesis_sources
from dipstick.runs.summary import troubles, write_results
from dipstick.synthesizers.moments import Moments

BOOTSTRAP = """
def synthesize(table, schema, *, epsilon, delta, rows, seed, shift=0):
    copy = table.sample(rows, replace=True, random_state=seed)
    return copy.assign(y=copy.y + shift)
"""
OWN = {"table": "t.csv", "schema": "s.json", "analyses": ["y ~ x + g"], "undeclared": "k ~ x"}


@pytest.fixture(autouse=True)
def files(frame, schema, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)
    (tmp_path / "s.json").write_text(json.dumps(schema))
    (tmp_path / "mine.py").write_text(BOOTSTRAP)


def keys(own=None, mine=None, **inference):
    return {
        "scenarios": {"own": OWN | (own or {})},
        "synthesizers": {"mine": {"function": "mine.py:synthesize"} | (mine or {})},
        "simulations": ["own"],
        "only": ["mine"],
        "epsilons": [5],
        "replications": 2,
    } | inference


@pytest.fixture
def names(configure):
    def planned(**inference):
        return {block.name for block, _ in inference_work(configure(inference=inference), set())}

    return planned


@pytest.fixture
def results(run_steps, configure, tmp_path):
    def run(**inference):
        rules = configure(inference=inference).inference.rules()
        write_results(run_steps(**inference), rules, tmp_path)
        tables = ("cells", "estimands", "summary")
        return [pd.read_csv(tmp_path / f"{name}.csv", keep_default_na=False) for name in tables]

    return run


def test_tailored_is_judged_by_its_weighted_table_and_its_copies_are_scored_too(results, tmp_path):
    own = {"battery": True, "fidelity": {"target": "flag"}, "table": "u.csv", "schema": "u.json"}
    schema = json.loads((tmp_path / "s.json").read_text())
    schema["fields"].append({"name": "flag", "type": "boolean"})
    (tmp_path / "u.json").write_text(json.dumps(schema))
    pd.read_csv("t.csv", keep_default_na=False).eval("flag = x > 1").to_csv("u.csv", index=False)
    cells, estimands, summary = results(**keys(own, only=["tailored", "mine"], copies=2))
    assert dict(zip(cells.synthesizer, cells.rule, strict=True)) == {
        "tailored": "replicates",
        "mine": "tp",
    }
    assert estimands.analysis[estimands.role == "battery"].nunique() == 40
    widths = summary.query("measure == 'interval_width' and estimand == 'y ~ x + g: x'")
    widths = widths.set_index(["synthesizer", "rule"]).value.astype(float)
    assert ("tailored", "tp") in widths and ("mine", "replicates") not in widths

    rows = pd.read_parquet("replications.parquet")
    slope = rows.query("synthesizer == 'tailored' and estimand == 'y ~ x + g: x'")
    expected = 2 * stats.t.ppf(0.975, 79) * np.sqrt(slope.u_weighted).mean()
    assert widths["tailored", "replicates"] == pytest.approx(expected)
    assert (abs(slope.q_weighted - slope.q_obs) < 3 * np.sqrt(slope.u_obs)).all()
    board = leaderboard(rows, estimands, cells).query("analyses == 'battery'")
    assert board.group.nunique() == 6 and set(board.synthesizer) == {"tailored", "mine"}


def test_a_weighted_table_can_be_scored_alone_on_a_battery_without_some_column(run_steps):
    tailored = {"synthesizers": {"tailored": {"score": "weighted"}}, "only": ["tailored"]}
    rows = run_steps(**keys({"battery": {"g": "b"}}, replications=1) | tailored)
    assert set(rows.status) == {"skipped"} and (rows.status_weighted == "ok").mean() > 0.9
    drawn = rows.analysis[rows.role == "battery"]
    assert len(drawn) and not drawn.str.contains(r"\bg\b").any()


def test_a_battery_on_no_rows_is_refused(run_steps):
    with pytest.raises(ValueError, match="battery: no row"):
        run_steps(**keys({"battery": {"g": "a"}}))


def test_only_asking_for_the_battery_changes_a_blocks_name(names):
    assert names(**keys()) == names(**keys({"battery": False})) != names(**keys({"battery": True}))


def test_the_tables_own_fit_is_the_truth_and_settings_reach_the_function(results, frame):
    mine = {"rule": "tf", "settings": {"shift": 1, "own": {"shift": 50}}}
    cells, estimands, summary = results(**keys(mine=mine))
    assert cells[["simulation", "synthesizer", "ok", "rule"]].values.tolist() == [
        ["own", "mine", 2, "tf"]
    ]
    assert estimands.role.tolist() == ["declared"] * 4 + ["undeclared"] * 2
    truth = estimands.set_index(["analysis", "term"]).truth
    assert truth["y ~ x + g", "x"] == pytest.approx(smf.ols("y ~ x + g", frame).fit().params.x)
    assert summary.query("measure == 'bias'").value.astype(float).max() == pytest.approx(50, abs=1)
    assert {"tp", "tf"} <= set(summary.rule)


def test_failures_and_identical_copies_reach_the_result_files(results, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def synthesize(table, schema, epsilon, **_):\n"
        "    if epsilon < 1:\n"
        "        raise RuntimeError('too little')\n"
        "    return table\n"
    )
    cells, _, summary = results(**keys(epsilons=[1, 5]))
    assert cells[["ok", "failed"]].values.tolist() == [[0, 2], [2, 0]]
    assert "RuntimeError: too little" in cells.reason[0]
    assert ["identical" in warning for warning in cells.warning] == [False, True]
    assert set(summary.epsilon) == {5}
    failed, warned = troubles(cells)
    assert failed.startswith("mine on own failed in 2 of 4 replications: RuntimeError")
    assert "identical copies" in warned


def test_methods_take_missing_values_or_are_skipped_with_the_reason(results, frame):
    frame.assign(k=frame.k.mask(frame.index % 5 == 0)).to_csv("t.csv", index=False)
    only = ["original", "moments", "marginals", "dpgan"]
    arms = {"marginals": {"simulations": None}, "dpgan": {"block": 2}}
    own = {"analyses": ["y ~ g"]}
    cells, _, summary = results(**keys(own, only=only, synthesizers=arms))
    cells = cells.set_index("synthesizer")
    assert cells.ok.to_dict() == {"original": 2, "dpgan": 0, "moments": 2, "marginals": 2}
    assert "cannot take missing values, and the table has some in 'k'" in cells.reason["dpgan"]
    bias = summary.query("measure == 'bias' and estimand.str.startswith('y ~ g')").value
    assert bias.astype(float).abs().max() < 0.5


@pytest.mark.parametrize(
    ("analysis", "rules", "epsilon", "reason"),
    [
        ("y ~ x", ["k >= 1"], 5, "cannot keep the schema's rules"),
        ({"formula": "y ~ x", "cluster": "k"}, [], 5, "cannot keep survey strata or clusters"),
        ("y ~ x", [], 1e-4, "epsilon must be"),
        ("y ~ I(a == b) + I(a == c)", [], 5, "its limits are"),
    ],
)
@pytest.mark.filterwarnings("ignore:For the steward only")
def test_what_release_refuses_is_skipped(results, frame, schema, analysis, rules, epsilon, reason):
    frame.assign(a=frame.index % 200, b=frame.index % 7, c=frame.index % 9).to_csv("t.csv")
    many = {"type": "integer", "constraints": {"enum": list(range(200))}}
    fields = [*schema["fields"], *({"name": name} | many for name in "abc")]
    own = {"schema": {"fields": fields, "rules": rules}, "analyses": [analysis]}
    cells, _, _ = results(**keys(own, only="moments", epsilons=[epsilon]))
    assert cells[["skipped", "failed"]].values.tolist() == [[2, 0]]
    assert reason in cells.reason[0]


def test_an_original_without_a_level_leaves_the_others_variance(results, frame, tmp_path):
    frame.assign(g=frame.g.where(frame.index % 50 == 0, "None")).to_csv("t.csv", index=False)
    every_level = "y=copy.y, g=(['None', 'NA', 'b'] * rows)[:rows]"
    (tmp_path / "mine.py").write_text(BOOTSTRAP.replace("y=copy.y + shift", every_level))
    cells, _, summary = results(**keys({"rows": 100, "undeclared": None}, replications=8))
    assert cells.ok.tolist() == [8]
    assert (pd.to_numeric(summary.value[summary.measure == "u_obs"]) > 0).all()


def test_a_joint_method_keeps_a_declared_slope(results):
    cells, _, summary = results(**keys(only="tailored", epsilons=[50], replications=1))
    assert cells.ok.tolist() == [1]
    bias = summary.query("measure == 'bias' and estimand == 'y ~ x + g: x'").value
    assert abs(float(bias.iloc[0])) < 0.1


def test_a_tables_digits_and_its_likeness_are_kept(run_steps, frame, schema):
    table = frame.assign(x=frame.x + 1e9, g=frame.g == "b")
    table.to_csv("t.csv", index=False)
    schema["fields"][1]["constraints"] = {"minimum": 1e9 - 2, "maximum": 1e9 + 2}
    schema["fields"][2] = {"name": "g", "type": "boolean"}
    own = {"schema": schema, "analyses": "x ~ 1", "undeclared": None, "fidelity": {"target": "g"}}
    rows = run_steps(**keys(own | {"rows": 400}, only="original")).set_index("estimand")
    assert rows.ubar.iloc[0] == pytest.approx(table.x.var() / 400, rel=0.2)
    assert rows.qbar["two_way_error"].tolist() == [0, 0]
    assert set(rows.role) == {"declared", "fidelity"}


def test_a_function_runs_on_the_papers_simulations_too(run_steps, tmp_path):
    (tmp_path / "mine.py").write_text(BOOTSTRAP.replace("y=copy.y", "y1=copy.y1"))
    rows = run_steps(**keys(simulations=["binary"]))
    assert set(rows.status) == {"ok"}
    np.testing.assert_allclose(rows.qbar, 0.6, atol=0.07)


def test_a_new_scenario_runs_wherever_none_are_listed_and_changes_no_other_block(names):
    before, after = names(), names(scenarios={"own": OWN})
    assert before < after
    added = {name.split("/")[1] for name in after - before}
    assert {"original", "moments", "dpgan"} <= added
    assert not added & {"marginals", "pategan"}
    listed = names(scenarios={"own": OWN | {"synthesizers": ["marginals", "original"]}})
    assert {name.split("/")[1] for name in listed - before} == {"marginals", "original"}
    assert names(scenarios={"own": OWN | {"synthesizers": []}}) == before


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("t.csv", "\n", "\n0,0,b,1\n"), ("s.json", "-3", "-4"), ("mine.py", "shift=0", "shift=1")],
)
def test_the_contents_of_each_file_enter_the_digest(names, tmp_path, file, old, new):
    before, path = names(**keys()), tmp_path / file
    path.touch()
    assert names(**keys()) == before
    path.write_text(path.read_text().replace(old, new, 1))
    assert not names(**keys()) & before


def test_a_release_is_run_again_when_its_engine_is_edited(configure):
    ((block, _),) = inference_work(configure(inference=keys(only="moments")), set())
    assert find_spec(Moments().backend.module).origin in synthesis_sources(block, "")


def test_a_saved_study_plans_the_same_blocks_without_its_table(configure, tmp_path):
    study = configure(inference=keys(mine={"replications": {5: 3}}, epsilons=[1, 5]))
    (tmp_path / "t.csv").unlink()
    work = inference_work(Papers.model_validate_json(study.model_dump_json()), set())
    assert work == inference_work(study, set())
    assert [wanted for _, wanted in work] == [2, 3]


def test_a_package_and_a_file_of_analyses_stand_for_their_contents(names, tmp_path):
    other = {"path": "u.csv", "schema": {"fields": []}}
    package = {"resources": [other, {"path": "t.csv", "schema": "s.json"}]}
    (tmp_path / "package.json").write_text(json.dumps(package))
    (tmp_path / "a.yaml").write_text("{declared: [y ~ x + g], undeclared: [k ~ x]}")
    assert names(**keys({"analyses": "a.yaml", "undeclared": "a.yaml"})) == names(**keys())
    named_once = {"table": "t.csv", "schema": "s.json", "analyses": "a.yaml"}
    assert names(**keys(scenarios={"own": named_once})) == names(**keys())
    assert names(**keys({"schema": "package.json"}))


def test_a_table_that_lacks_its_declared_digest_is_refused_when_read(run_steps):
    with pytest.raises(ValueError, match=f"{'0' * 64} was expected"):
        run_steps(**keys({"sha256": "0" * 64}))


def test_null_removes_a_presets_scenario_and_function(configure):
    preset = {"inference": keys(only=None, simulations=None)}
    nulls = {"scenarios": {"own": None}, "synthesizers": {"mine": None}}
    inference = configure(preset="p", presets={"p": preset}, inference=nulls).inference
    assert not inference.scenarios
    assert "mine" not in inference.synthesizers


@pytest.mark.parametrize(
    ("inference", "message"),
    [
        (keys({"table": "u.csv"}), "scenarios.own: table: there is no file u.csv in "),
        (keys({"schema": "u.json"}), "own.schema: there is no file u.json"),
        (keys({"schema": {"fields": [{"name": "x", "type": "number"}]}}), "'x'.* no minimum"),
        (keys({"analysis": "y ~ x"}), "own.analysis: there is no such key"),
        (keys({"analyses": [], "undeclared": []}), "give at least one"),
        (keys({"analyses": [{"formula": "y ~ x", "famly": "poisson"}]}), "famly"),
        (keys({"undeclared": "y ~ x + g"}), "both declared and undeclared"),
        (keys(scenarios={"normal": OWN}, simulations=None), "normal: this name is taken"),
        (keys(scenarios={"my table": OWN}), "my table: a name starts with a letter"),
        (keys(simulations=["onw"]), "'onw' is unknown; choose from .*, own"),
        (keys(bounds={"own": {"x": [0, 1]}}), "those of its schema"),
        (keys(mine={"function": "mine.py"}), "FILE.py:FUNCTION"),
        (keys(mine={"function": "yours.py:f"}), "mine.function: there is no file yours.py"),
        (keys(mine={"function": "mine.py:f"}), "mine.py has no function called f"),
        (keys(mine={"settings": {"onw": {"shift": 1}}}), "'onw' is neither an argument"),
        (keys(mine={"settings": {"seed": 1}}), "passes 'seed' itself"),
        (keys(mine={"env": "mine.yaml"}), "mine.env: there is no file mine.yaml"),
        (keys(mine={"rule": "t"}), "no rule 't'"),
        (keys(mine={"composition": "rdp"}), "no composition 'rdp'"),
        (keys(mine={"one_fit": True}), "`one_fit` does not apply"),
        (keys(mine={"replications": {5: 0}}), r"mine.replications.5: .* not 0"),
        (keys(synthesizers={"dpgan": {"function": "mine.py:synthesize"}}), "a built-in method's"),
        (keys(synthesizers={"dpgan": {"rule": "ts"}}), "`rule` goes only with a `function`"),
        (keys(synthesizers={"dpwgan": {}}), "'dpwgan' is unknown"),
    ],
)
def test_a_mistake_is_named_before_any_job(names, inference, message):
    with pytest.raises(ValueError, match=message):
        names(**inference)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def synthesize(table, schema, *, epsilon, delta, rows): ...", "it has no `seed`"),
        ("def synthesize(table, **keys): ...", r"must take \(table, schema"),
        ("def synthesize(table, schema, *, bins, **keys): ...", "needs `bins`"),
        ("def synthesize(:", "mine.py, line 1"),
    ],
)
def test_a_function_that_cannot_be_called_is_refused_unrun(names, tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(ValueError, match=message):
        names(**keys())
