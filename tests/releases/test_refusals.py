"""What is refused before any budget is spent, and what is released all the same."""

from functools import partial

import numpy as np
import pytest

import dipstick
from dipstick.privacy.budget import Budget
from dipstick.releases import screening
from dipstick.releases.request import Request
from dipstick.releases.screening import admitted
from dipstick.schemas.confidential import identifying
from dipstick.schemas.schema import load_schema

pytestmark = pytest.mark.filterwarnings("ignore:For the steward", "ignore:The schema is used")
SETTINGS = {"epsilon": 20, "delta": 1e-6, "copies": 2, "method": "moments", "seed": 1}


def refusal(frame, schema, *analyses, **options):
    request = Request(load_schema(schema), Budget(2, 1e-6), 2, "tailored", analyses, **options)
    try:
        admitted(frame, request, frame)
    except ValueError as error:
        return str(error)
    return ""


def test_identifiers_are_known_by_their_names(schema):
    people = """id ID .id idcode record_id patient_id PatientID patientid Patient_No id_patient SEQN
        USUBJID respondentId unique_id hashed_patient_id clinic_patient_id id.x mrn Subject
        applicant_id inmate_id baby_id ptno patient_ref hospital_number persnr lopnr PUBID"""
    others = """site_id household_id county_code covid paid valid idp grid n_children num_child
        inpatient patient_type has_id_card acid ind_code response_code child_no"""
    assert identifying([*others.split(), *people.split()], load_schema(schema)) == people.split()


def test_a_person_with_two_rows_is_refused(frame, schema):
    ids = np.arange(4000) + 2**60
    assert not refusal(frame.assign(patient_id=ids), schema)
    ids[7] = ids[6]
    twice = frame.assign(patient_id=ids)
    for table in twice, twice.set_index("patient_id"), twice.astype(str):
        assert "'patient_id' repeats an earlier row's value in 1 of" in refusal(table, schema)
    assert "one_row_each=True" in refusal(twice, schema)
    assert not refusal(twice, schema, one_row_each=True)


def test_blanks_and_answers_identify_nobody(frame, schema):
    ids = [None, "", " ", "NA", "-9"] * 2 + list(map(str, range(3990)))
    assert not refusal(frame.assign(id=ids, subject=frame.g), schema | {"missingValues": ["-9"]})
    assert "'subject' repeats" in refusal(frame.assign(subject=np.arange(4000) // 2), schema)


def test_a_dozen_people_are_no_answers(frame, schema):
    dozen = np.arange(4000) % 12
    assert "'patient' repeats" in refusal(frame.assign(patient=[f"P{i}" for i in dozen]), schema)
    assert "'pid' repeats" in refusal(frame.assign(pid=dozen), schema)
    party = {"name": "pid", "type": "integer", "constraints": {"enum": list(range(12))}}
    assert not refusal(frame.assign(pid=dozen), schema | {"fields": [*schema["fields"], party]})


def test_a_study_and_a_place_in_a_household_are_no_people(frame, schema):
    group, place = np.divmod(np.arange(4000), 4)
    assert not refusal(frame.assign(STUDYID="ABC-101"), schema)
    assert "'study_id' repeats" in refusal(frame.assign(study_id=group), schema)
    table = frame.assign(hh_id=group, person_no=place)
    assert not refusal(table, schema | {"primaryKey": ["hh_id", "person_no"]})
    table = frame.assign(id=group, wave=place)
    assert "'id' repeats" in refusal(table, schema | {"primaryKey": ["id", "wave"]})


def test_fractions_are_not_rounded_away(frame, schema):
    count = {"name": "n", "type": "integer", "constraints": {"minimum": 0, "maximum": 5}}
    schema = schema | {"fields": [*schema["fields"], count]}
    assert '"type" "number"' in refusal(frame.assign(n=0.25), schema)


def test_a_primary_key_must_not_repeat(frame, schema):
    table = frame.assign(house=np.arange(4000) // 4, bed=np.arange(4000) % 4)
    assert not refusal(table, schema | {"primaryKey": ["house", "bed"]})
    for key in "house", ["house", "g"]:
        assert "\"primaryKey\" 'house'" in refusal(table, schema | {"primaryKey": key})
    with pytest.warns(UserWarning, match="not checked, since the table lacks 'house'"):
        assert not refusal(frame, schema | {"primaryKey": "house"})


@pytest.mark.parametrize(
    ("cells", "remedy"),
    [
        (["high"] * 41, '"type"'),
        ([None] * 41, '"required"'),
        (np.arange(41) + 3, "widen the bounds"),
        ([*np.arange(20) + 3, *[None] * 10, *["?"] * 11], '"required"'),
        (
            [999] * 10,
            '10 rows have 999. If that is a code, list it in the field\'s "missingValues"',
        ),
    ],
)
def test_a_column_is_refused_just_past_its_limit(frame, schema, cells, remedy):
    schema["fields"][1]["constraints"]["required"] = True
    within, past = (frame.assign(x=[*bad, *frame.x[len(bad) :]]) for bad in (cells[1:], cells))
    assert not refusal(within, schema)
    assert all(part in refusal(past, schema, accept=("y",)) for part in (remedy, "--accept x"))
    assert not refusal(past, schema, accept=("x",))


def test_a_rule_is_refused_just_past_its_limit(frame, schema):
    schema["rules"] = ["k < 5"]
    within, past = (frame.assign(k=5 * (frame.index < rows)) for rows in (40, 41))
    assert not refusal(within, schema)
    assert "--accept 'k < 5'" in refusal(past, schema)
    assert not refusal(past, schema, accept=("k < 5",))


def test_the_release_repeats_the_options_whether_or_not_a_check_fired(frame, schema, tmp_path):
    options = SETTINGS | {"accept": "x", "one_row_each": True}
    for name, table in {"clean": frame, "coded": frame.assign(x=99, id=1)}.items():
        dipstick.release(table, schema, **options).write(tmp_path / name)
    clean, coded = (path.read_text(encoding="utf-8") for path in tmp_path.glob("*/README.md"))
    assert clean == coded
    assert all(part in clean for part in ("`--accept x`", "`--one-row-each`", "is one row"))
    with pytest.raises(ValueError, match="'z' cannot be accepted"):
        dipstick.release(frame, schema, **SETTINGS, accept=["z"])


def test_a_large_delta_is_for_trials_only(frame, schema):
    with pytest.raises(ValueError, match=r"at most 0\.001"):
        dipstick.release(frame, schema, epsilon=2, delta=0.0011)
    assert dipstick.release(frame, schema, **SETTINGS | {"delta": 0.1}).copies


@pytest.fixture
def tangled(frame, schema):
    wide = {"type": "number", "constraints": {"minimum": -9, "maximum": 2100}}
    schema["fields"] += [
        *({"name": name, **wide} for name in ("born", "same", "never", "t", "one")),
        *({"name": name, "constraints": {"enum": list("abcd")}} for name in ("h", "nest")),
        {"name": "code", "type": "integer", "constraints": {"enum": [1, 2]}},
    ]
    h = np.where((frame.g == "b") | (frame.k > 2), "b", "c")
    nest = np.where(frame.g == "b", "b", "c")
    more = {"same": 7, "never": 0, "t": frame.y + 4, "one": 1 * (frame.index == 3), "code": 2}
    return frame.assign(born=2020 - frame.x, h=h, nest=nest, **more), schema


@pytest.mark.parametrize(
    ("analysis", "term"),
    [
        ("y ~ x + born", "born"),
        ("y ~ h + x + born", "born"),
        ("y ~ x + k + I(x - k)", "I(x - k)"),
        ("y ~ g + nest", "nest"),
        ("y ~ k + C(k)", "C(k)"),
        ("y ~ same", "same"),
        ("y ~ h + I(h == 'b')", "I(h == 'b')"),
        ("y ~ I(h == 'b') + x + born", "born"),
        ("y ~ I(h == 'b') + I(h == 'c')", None),
        ("y ~ x + x:I(h == 'b') + x:I(h == 'c')", None),
        ("y ~ x + log(code)", None),
        ("y ~ 0 + g + nest", "nest"),
        ("Surv(t, one) ~ x + born", "born"),
        ("Surv(t, one) ~ nest + strata(g)", "nest"),
        ("y ~ 0 + x + born", None),
        ("y ~ 0 + g + h", None),
        ("y ~ x + h", None),  # nobody has its first or its last level
        ("y ~ g * h + x * g", None),  # and one cell is empty
        ("y ~ never + code + I(x > 5)", None),
        ("y ~ born + I(born**2)", None),
        ("I(x > 0) ~ x", None),
        ("y ~ x + one", None),
        ({"formula": "never ~ x", "family": "binomial"}, None),
        ({"formula": "y ~ x + g", "subgroup": {"g": "b"}}, None),
        ({"formula": "y ~ x + born", "subgroup": {"h": "a"}}, None),
    ],
    ids=str,
)
def test_collinear_predictors_are_refused_and_absent_levels_are_not(
    tangled, monkeypatch, analysis, term
):
    monkeypatch.setattr(screening, "TRIAL_ROWS", 1000)  # so that they miss the row that has `one`
    said = refusal(*tangled, analysis)
    assert f" {term} is constant or collinear" in said if term else not said


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", ["tailored", "moments"])
@pytest.mark.parametrize("rows", [1000, 12_000])
def test_intervals_reflect_the_table_whatever_size_is_declared(frame, method, rows, tmp_path):
    field = {"name": "y", "type": "number", "constraints": {"minimum": -3, "maximum": 4}}
    table = frame[["y"]].mask(frame.k < 2, axis=0)  # whose blank rows a file's reader skips
    settings = SETTINGS | {"method": method, "epsilon": 1000, "copies": 20, "rows": rows}
    made = dipstick.release(table, {"fields": [field]}, **settings)
    made.write(tmp_path)
    assert len(made.copies[0]) == rows
    pool, pool_means = (partial(f, rule="tp") for f in (dipstick.pool, dipstick.pool_means))
    for source in made, made.copies, tmp_path:
        for pooled in pool(source, "y ~ 1"), pool_means(source, "y"):
            found = pooled.table.iloc[0]
            sampling = found.variance - found.b / 20
            assert sampling == pytest.approx(table.y.sem() ** 2, rel=0.1)


@pytest.mark.parametrize(
    ("analysis", "undefined"),
    [
        ("y ~ log(n)", True),
        ("y ~ log(n + 1)", False),
        ({"formula": "y ~ log(n)", "subgroup": "n>=1"}, False),
    ],
    ids=str,
)
def test_a_dry_run_warns_of_an_analysis_that_pool_would_refuse(recwarn, analysis, undefined):
    bounds = {"type": "integer", "constraints": {"minimum": 0, "maximum": 9}}
    schema = load_schema({"fields": [{"name": name, **bounds} for name in "yn"]})
    array = np.random.default_rng(0).integers(10, size=(500, 2)).astype(float)
    array[::7, 0] = np.nan  # an incomplete row is no fault
    screening.dry_run(lambda: array, Request(schema, Budget(2, 1e-6), 2, "tailored", (analysis,)))
    assert any("undefined in some rows" in str(one.message) for one in recwarn) == undefined
