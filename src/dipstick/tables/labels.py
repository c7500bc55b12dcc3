"""Columns of Stata, SPSS and R in which a code such as 1 has a label such as "Yes"."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dipstick.tables.cells import MISSING_NUMBERS, as_text
from dipstick.tables.field import Field
from dipstick.tables.parsing import parse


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


def for_field(
    column: pd.Series, labels: Mapping[Any, str], field: Field, missing: Collection[str]
) -> pd.Series:
    """Each cell's label if the field can hold it, and otherwise its code. Either can be missing.

    A label can be a number: Stata's `encode` labels the code 1 with the 2005 that it replaced.
    """
    codes = pd.Series(list(labels), dtype=object)
    texts = pd.Series([labels[code].strip() for code in codes], dtype=object)
    blanks = {*missing, *(MISSING_NUMBERS if field.numeric and not field.levels else ())} - {""}
    absent = texts.isin(blanks) | codes.map(as_text).isin(missing)
    column = column.mask(column.isin(codes[absent]))
    meant = pd.Series([field.labels.get(text, text) for text in texts], dtype=object)
    bare = field.model_copy(update={"bare_number": True})  # "1-9 years" is not a number
    by_label, by_code = parse(meant, bare, missing)[0], parse(codes, field, missing)[0]
    used = codes.isin(column.dropna().unique()).to_numpy()
    _refuse_doubtful_codes(field, codes[used], texts[used], by_label[used], by_code[used])
    listed = ~np.isnan(by_label)
    if not listed.any():
        return column
    chosen = column.map(dict(zip(codes[listed], meant[listed], strict=True)))
    return chosen.astype(object).where(chosen.notna(), column)


def _refuse_doubtful_codes(
    field: Field, codes: pd.Series, texts: pd.Series, by_label: np.ndarray, by_code: np.ndarray
) -> None:
    """Refuse to read some cells by their codes where others show that the codes are not meant."""
    coded = np.isnan(by_label) & ~np.isnan(by_code)
    against = np.abs(by_label - by_code) > 0
    remedy = '"categories" with their labels'
    if field.type == "boolean":
        remedy = '"trueValues" and "falseValues"'
        # Under the codes 1 and 2, the 1 would be true even if it is labelled No.
        if len(set(np.fmax(by_label, by_code)) & {0, 1}) < 2:
            against |= np.isnan(by_label) & np.isnan(by_code)
    if coded.any() and against.any():
        first, second = sorted((coded.argmax(), against.argmax()))
        pairs = (f"{as_text(codes.iloc[j])} is {texts.iloc[j][:40]!r}" for j in (first, second))
        raise ValueError(
            f"in column {field.name!r}, {' and '.join(pairs)}, so neither its codes nor its labels "
            f'clearly fit the schema. Give that field {remedy}, or list a label in "missingValues".'
        )
