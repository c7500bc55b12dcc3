"""An analyst's dates, however a spreadsheet has respelt them."""

import re

import pandas as pd

_NAMED = r"(?i)(date|dob)(_.*)?|(.*_)?(date|dob)\d*|day"
_SERIALS = (10_000, 60_000)
"""Excel's numbers for the years 1927 to 2064."""
_DATE = (
    r"^(?P<day>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ]?[A-Za-z]{3,9}[-, ]*\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4})(?:[ ,T]+(?P<clock>\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?))?$"
)
_ISO = r"\d{4}-\d\d-\d\d"
_ORDERS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_SHORT_YEARS = ("%d %m %y", "%m %d %y", "%d %b %y")
_REMEDY = "Write the dates as YYYY-MM-DD"


def in_iso(name: str, column: pd.Series) -> pd.Series:
    """Dates such as 28/10/2021 respelt as 2021-10-28, if the column can be read in only one way."""
    sample = column.dropna()[:100]
    if not (sample.str.match(_DATE) & ~sample.str.match(_ISO)).any():
        return column
    distinct = pd.Series(column.dropna().unique())
    parts = distinct.str.extract(_DATE).set_axis(distinct).dropna(subset="day")
    if 2 * len(parts) <= len(distinct):  # labels, of which a few look like dates
        return column
    words = parts["day"].str.findall(r"\d+|[A-Za-z]+").str.join(" ")
    orders = _ORDERS[: 1 if parts["day"].str.match(r"\d\d?\.").all() else None]  # 1.2.2021
    readings = [pd.to_datetime(words, format=order, errors="coerce") for order in orders]
    short = (pd.to_datetime(words, format=order, errors="coerce") for order in _SHORT_YEARS)
    fitting = [days for days in readings if days.notna().all()]
    if not fitting and not any(2 * days.count() > len(days) for days in (*readings, *short)):
        return column  # codes, such as 1.20.300
    if not fitting or not all(days.equals(fitting[0]) for days in fitting):
        doubt = "do not show if the day comes first" if fitting else "lack a century or one style"
        raise ValueError(
            f"the dates in column {name!r}, such as {parts.index[0]!r}, {doubt}. {_REMEDY}, or "
            f"take them as levels with C({name})."
        )
    spelt = fitting[0].dt.strftime("%Y-%m-%d")
    if parts["clock"].notna().any():
        moments = pd.to_datetime(spelt + " " + parts["clock"].fillna("00:00"), format="mixed")
        spelt = moments.astype(str)
    return column.map(spelt).fillna(column)


def refuse_serials(name: str, column: pd.Series) -> None:
    """Only its name tells a date that has lost its format from a number."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name)
    if re.fullmatch(_NAMED, words) and _SERIALS[0] < column.min() <= column.max() < _SERIALS[1]:
        raise ValueError(
            f"column {name!r} has numbers such as {column.max():.0f}, as a spreadsheet shows dates "
            f"that have lost their format. {_REMEDY}, or rename the column if these are numbers."
        )
