"""Columns of Stata, SPSS and R in which a code such as 1 has a label such as "Yes"."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formats.cells import as_text


def for_analysis(
    column: pd.Series,
    labels: Mapping[Any, str],
    missing: Collection[str],
    factor: bool,
    scale: bool,
) -> pd.Series:
    """A factor in the order of the codes if all have labels or it must be one; else the codes.

    A `scale` is wanted as numbers. Two codes are no scale, unless they are 0 and 1.
    """
    column = column.mask(column.isin([code for code in labels if labels[code].strip() in missing]))
    codes = np.sort(column.dropna().unique()).tolist()
    labelled = [code for code in codes if labels.get(code, "").strip()]
    scale &= len(labels) > 2 or set(labels) <= {0, 1}
    if scale and labelled == codes and not factor:
        stated = pd.to_numeric(pd.Series({code: labels[code] for code in codes}), errors="coerce")
        if stated.notna().all():  # Stata's `encode` labels the code 1 with the 2005 that it was
            return column.map(stated)
    factor |= labelled == codes and not scale
    if labelled and (factor or not pd.api.types.is_numeric_dtype(column)):
        texts = {code: labels.get(code, "").strip() or as_text(code) for code in codes}
        return column.map(texts).astype(
            pd.CategoricalDtype(list(dict.fromkeys(texts.values())), True)
        )
    if worded := [code for code in labelled if labels[code].strip() != as_text(code)]:
        listed = ", ".join(f"{as_text(code)} is {labels[code]!r}" for code in worded[:6])
        warnings.warn(
            f"Column {column.name!r} is read as numbers, though some have labels: {listed}. "
            "If a code means missing, give it to --missing.",
            stacklevel=2,
        )
    return column
