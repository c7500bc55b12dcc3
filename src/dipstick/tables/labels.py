"""Columns of Stata, SPSS and R in which a code such as 1 has a label such as "Yes"."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dipstick.tables.cells import as_text
from dipstick.tables.field import Field
from dipstick.tables.numerals import PLAIN_NUMBER
from dipstick.tables.parsing import parse


def for_analysis(
    column: pd.Series, labels: Mapping[Any, str], missing: Collection[str], factor: bool
) -> pd.Series:
    """A factor in the order of the codes if all have labels or it must be one; else the codes."""
    column = column.mask(column.isin([code for code in labels if labels[code].strip() in missing]))
    codes = np.sort(column.dropna().unique()).tolist()
    labelled = [code for code in codes if labels.get(code, "").strip()]
    if labelled and (factor or labelled == codes or not pd.api.types.is_numeric_dtype(column)):
        texts = {code: labels.get(code, "").strip() or as_text(code) for code in codes}
        return column.map(texts).astype(
            pd.CategoricalDtype(list(dict.fromkeys(texts.values())), True)
        )
    if labelled:
        listed = ", ".join(f"{as_text(code)} is {labels[code]!r}" for code in labelled[:6])
        warnings.warn(
            f"Column {column.name!r} is read as numbers, though some have labels: {listed}. "
            "If a code means missing, give it to --missing.",
            stacklevel=2,
        )
    return column


def for_field(
    column: pd.Series, labels: Mapping[Any, str], field: Field, missing: Collection[str]
) -> pd.Series:
    """Each cell's label if the field can hold it, and otherwise its code. Either can be missing."""
    codes = pd.Series(list(labels), dtype=object)
    texts = pd.Series([labels[code].strip() for code in codes], dtype=object)
    absent = texts.isin(set(missing) - {""}) | codes.map(as_text).isin(missing)
    column = column.mask(column.isin(codes[absent]))
    if field.type in ("string", "boolean"):
        listed = ~np.isnan(parse(texts, field, missing)[0])
    else:  # Stata's `encode` labels the code 1 with the number that it replaced, such as 2005
        listed = texts.str.fullmatch(PLAIN_NUMBER).to_numpy(bool)
        texts = texts.where(listed).astype(float)
    if not listed.any():
        return column
    chosen = column.map(dict(zip(codes[listed], texts[listed], strict=True)))
    return chosen.astype(object).where(chosen.notna(), column)
