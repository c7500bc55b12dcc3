import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dipstick.formulas.design import Design

WAVES = np.array(["2019-03-01", "2020-03-01", "2021-03-01", "2022-03-01"])


def fitted(frame, formula, **options):
    design = Design({"formula": formula, **options})
    return design.fit(design.encode(frame))


DATES = {
    "text": lambda day: day.dt.strftime("%Y-%m-%d"),
    "text with times": lambda day: day.dt.strftime("%Y-%m-%dT02:00:00+02:00"),
    "nanoseconds": lambda day: day.astype("datetime64[ns]"),
    "zoned": lambda day: day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "objects": lambda day: day.dt.date,
    "arrow": lambda day: day.astype("date32[pyarrow]"),
    "periods": lambda day: day.dt.to_period("D"),
}


@pytest.mark.parametrize("kind", DATES)
def test_dates_are_days_since_1970_however_they_are_stored(kind, table):
    day = pd.to_datetime(table.day).where(table.index != 4)
    days = (day - pd.Timestamp("1970-01-01")).dt.days
    since, until = datetime.date(2019, 6, 1), {"maximum": "2020-09-30"}
    design = Design(
        {"formula": f"Surv(day, died) ~ x + I(start - '{since}' > 0)", "subgroup": {"day": until}}
    )
    rows = design.encode(table.assign(day=DATES[kind](day), start=DATES[kind](day)))
    assert rows.y.tolist() == days[day <= until["maximum"]].tolist()
    assert rows.x[:, 1].tolist() == (day[rows.positions] > str(since)).tolist()
    assert design.facts["Dates"] == "day, start, as days since 1970-01-01"


def test_dates_may_still_be_levels(table):
    waves = table.assign(day=np.where(table.ill, "2021-01-01", "2020-01-01"))
    for frame in (waves, waves.assign(day=pd.to_datetime(waves.day))):
        assert fitted(frame, "y ~ C(day)").terms[1] == "C(day)[T.2021-01-01]"
        later = fitted(frame, "y ~ day", reference={"day": "2021-01-01"})
        assert later.terms[1] == "day[T.2020-01-01]"
    assert fitted(frame, "y ~ C(day.dt.year)").terms[1] == "C(day.dt.year)[T.2021]"
    with pytest.raises(ValueError, match="holds dates, but also 'unknown'"):
        fitted(table.assign(day=table.day.where(table.index != 200, "unknown")), "y ~ day")


def test_a_few_dates_as_text_are_a_factor_and_the_note_s_remedy_gives_days(table):
    waves = table.assign(wave=WAVES[table.psu % 4])
    design = Design("y ~ wave")
    assert design.encode(waves).terms[1:] == [f"wave[T.{wave}]" for wave in WAVES[1:]]
    remedy = design.facts["Waves"].partition("use ")[2].removesuffix(".")
    typed = fitted(waves.assign(wave=pd.to_datetime(waves.wave)), "y ~ wave")
    assert_allclose(fitted(waves, f"y ~ {remedy}").estimates, typed.estimates)
    assert Design("y ~ wave", dates=["wave"]).encode(waves).terms == typed.terms
    assert fitted(waves, "wave ~ 1").estimates == pytest.approx(
        (pd.to_datetime(waves.wave) - pd.Timestamp("1970")).dt.days.mean()
    )


def test_the_first_table_decides_between_days_and_levels(table):
    few = table.assign(day=WAVES[table.psu % 4])
    design = Design("y ~ day")
    assert design.encode(table).terms == design.encode(few).terms == ["Intercept", "day"]
    with pytest.raises(ValueError, match="day holds no dates, but an earlier table"):
        design.encode(table.assign(day=1))


@pytest.mark.parametrize(
    ("analysis", "plain"),
    [
        ({"formula": "y ~ patchy"}, "y ~ C(patchy)"),
        ({"formula": "y ~ period"}, "y ~ C(wave)"),
        ({"formula": "y ~ I(day > '2020')"}, "y ~ I(year >= 2020)"),
        ({"formula": "y ~ day.str.slice(0, 4)"}, "y ~ C(year)"),
        ({"formula": "y ~ C(typed.astype(str))"}, "y ~ C(wave)"),
        ({"formula": "y ~ I(typed.astype(str) == '2020-03-01')"}, "y ~ I(psu % 4 == 1)"),
        ({"formula": "wave ~ x", "event": "2020-03-01"}, "I(psu % 4 == 1) ~ x"),
    ],
)
def test_dates_stay_text_where_a_formula_uses_them_as_text(analysis, plain, table):
    wave = pd.Series(WAVES[table.psu % 4])
    frame = table.assign(
        wave=wave,
        patchy=wave.where(table.index > 20, "unknown"),
        period=pd.to_datetime(wave).dt.to_period("Y"),
        typed=pd.to_datetime(wave).dt.date,
        year=table.day.str[:4].astype(int),
    )
    assert_allclose(fitted(frame, **analysis).estimates, fitted(frame, plain).estimates)


def test_an_outcome_with_levels_is_never_days(table):
    frame = table.assign(wave=pd.to_datetime(WAVES[table.ill.astype(int)]))
    ours, plain = (fitted(frame, f"{y} ~ x", family="binomial") for y in ("wave", "ill"))
    assert_allclose(ours.estimates, plain.estimates)
