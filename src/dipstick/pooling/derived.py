"""Functions of an analysis's estimates, by the delta method: contrasts, predictions and margins.

Average marginal effects are taken over a copy's own rows, which their standard errors take as
given. A weighted table's replicates also vary the rows.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from dipstick.formulas.columns import as_days, as_level, is_text
from dipstick.formulas.design import Design
from dipstick.formulas.formula import MAX_TERMS
from dipstick.formulas.python_code import Statistics
from dipstick.models.arrays import Arrays, Floats
from dipstick.models.base import Prediction
from dipstick.pooling.copies import Walk, listed
from dipstick.pooling.inputs.inspection import Inspection, blaming
from dipstick.pooling.per_copy import PerCopy
from dipstick.render.text import some

Contrast = str | Mapping[str, float]
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A plus sign that is outside backticks, parentheses and a level's square brackets.
BETWEEN_TERMS = re.compile(r"\+(?=(?:[^`]*`[^`]*`)*[^`]*$)(?![^(]*\))(?![^\[]*\])")
EXAMPLE = '"g[T.b] - g[T.c]", "10 * x" or {"x": 1, "z": -1}'
SCALES = {
    "binomial": "probability",
    "multinomial": "probabilities",
    "ordinal": "probabilities",
    "quantile": "quantile",
    "cox": "log hazard",
}
BLOCK_CELLS = 10**6  # of the gradients that are held at once
STEP = 1e-4  # of a column's standard deviation


def contrasted(per_copy: PerCopy, given: Iterable[object]) -> PerCopy:
    names, weights = read_contrasts(given, per_copy.terms)
    values = np.nan_to_num(per_copy.estimates) @ weights.T
    what = " of the ".join(filter(None, ("contrasts", per_copy.facts.get("Estimates"))))
    return per_copy.derive(what, names, values, weights[None])


def read_contrasts(given: Iterable[object], terms: Sequence[str]) -> tuple[list[str], Floats]:
    """Each contrast's name, and its row of weights on the terms."""
    rows: dict[str, Floats] = {}
    for name, weights in _named(given, terms):
        if (rows.setdefault(name, weights) != weights).any():
            raise ValueError(f"Two contrasts are named {name!r}. Give each a name of its own.")
    if not rows:
        raise ValueError(f"Give a contrast, such as {EXAMPLE}.")
    if idle := [name for name, weights in rows.items() if not weights.any()]:
        raise ValueError(f"The contrast {idle[0]!r} gives every term the weight zero.")
    return list(rows), np.array(list(rows.values()))


def _named(given: Iterable[object], terms: Sequence[str]) -> Iterable[tuple[str, Floats]]:
    for one in given:
        if isinstance(one, str):
            yield one.strip(), _read(one, terms)
        elif isinstance(one, Mapping) and all(isinstance(w, Real) for w in one.values()):
            yield _spelled(one), _weights(one, terms)
        elif isinstance(one, Mapping):  # contrasts under names of the analyst's own
            for name, contrast in one.items():
                yield from ((str(name), weights) for _, weights in _named([contrast], terms))
        elif isinstance(one, list | tuple):
            yield from _named(one, terms)
        else:
            raise ValueError(f"A contrast looks like {EXAMPLE}, but this is {one!r}.")


def _weights(given: Mapping[str, float], terms: Sequence[str]) -> Floats:
    for term, weight in given.items():
        if term not in terms:
            raise ValueError(f"There is no term {term!r}. The terms are {some(terms, 20)}.")
        if not isfinite(weight):
            raise ValueError(f"The weight of {term} must be finite, but it is {weight}.")
    return np.array([given.get(term, 0) for term in terms], dtype=float)


def _spelled(weights: Mapping[str, float]) -> str:
    parts = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g} * '}{term}"
        for term, weight in weights.items()
        if weight
    )
    return " ".join(parts).removeprefix("+ ")


def _read(text: str, terms: Sequence[str]) -> Floats:
    """A term's name may hold any sign, as g[T.a + b] does, so formulaic reads t0, t1 and so on."""

    def unreadable(place: str) -> ValueError:
        return ValueError(
            f"Cannot read the contrast {text!r}{place}. Write it like {EXAMPLE}, with the terms "
            f"{some(terms, 20)}."
        )

    def token(match: re.Match[str]) -> str:
        term, number, sign, rest = match.groups()
        if rest:
            raise unreadable(f" at {rest.strip()!r}")
        if number:
            return f" {np.format_float_positional(float(number), trim='0')} "
        return sign.replace("−", "-") if sign else f" t{terms.index(term)} "

    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    tokens = rf"`?({names})`?(?=\s*(?:$|[-+−*/)]))|({NUMBER})|([-+−*/()])|(\S.*)"
    # formulaic takes no sign straight after another operator, as in 2 * -x.
    plain = re.sub(r"(?<=[-+*/])\s*([-+] t?[\d.]+)", r"(\1)", re.sub(tokens, token, text))
    try:
        read = LinearConstraints.from_spec(plain, [f"t{j}" for j in range(len(terms))])
        [weights], [constant] = read.constraint_matrix, read.constraint_values
    except (FormulaicError, KeyError, ValueError):
        raise unreadable("") from None
    except (RuntimeError, ZeroDivisionError):
        constant = 1
    if constant or not np.isfinite(weights).all():
        raise ValueError(f"A contrast is a sum of multiples of terms, unlike {text!r}.")
    return weights


def find_terms(wishes: Iterable[str], known: Mapping[str, list[int]]) -> dict[str, list[int]]:
    """The coefficients that each wish names, or none. g:x finds x:g, and g finds C(g)."""

    def plain(term: str) -> tuple[str, ...]:
        factors = re.sub(r"[`\s]", "", term).split(":")
        return tuple(sorted(re.sub(r"^(?:C|factor)\(([^,]*).*\)$", r"\1", f) for f in factors))

    found = {}
    for wish in wishes:
        for term in [wish] if wish in known else map(str.strip, BETWEEN_TERMS.split(wish)):
            alike = [at for name, at in known.items() if plain(name) == plain(term)]
            found[term] = known.get(term) or (alike[0] if len(alike) == 1 else [])
    return found


@dataclass(frozen=True)
class Fits:
    """What predictions and marginal effects need, once the copies are fitted."""

    design: Design
    covariances: Floats
    statistics: list[dict[str, Statistics]]  # what the formula took from each whole copy
    inspection: Inspection
    walk: Walk | None

    @property
    def on_log_scale(self) -> bool:
        """Whether predictions stay logarithms. A hazard has no other scale without a baseline."""
        return self.design.family == "cox"

    def derive(
        self, per_copy: PerCopy, what: str, terms: list[str], each: list[list[Prediction]]
    ) -> PerCopy:
        """From some predictions of each copy. `what` has braces for their scale."""
        scale = SCALES.get(self.design.family, f"mean of {self.design.outcome.text}")
        values = np.array([[one.values for one in own] for own in each]).reshape(-1, len(terms))
        gradients = np.array([[one.gradient for one in own] for own in each])
        gradients = gradients.reshape(*values.shape, -1)
        derived = per_copy.derive(what.format(scale), terms, values, gradients, self.covariances)
        ratios = per_copy.settings.exponentiate and self.on_log_scale
        return replace(derived, settings=replace(per_copy.settings, exponentiate=ratios))

    def __getstate__(self) -> dict[str, object]:
        """A saved result does not take its copies along."""
        return vars(self) | {"walk": None}


def predictions(per_copy: PerCopy, fits: Fits, newdata: Any) -> PerCopy:
    design, estimates, logs = fits.design, np.nan_to_num(per_copy.estimates), fits.on_log_scale
    with blaming("the new data"):
        rows = _as_rows(newdata, design.predictor_columns)
        first = design.encode_new(rows, fits.statistics[0])
    labels = [
        ", ".join(f"{name} = {_shown(value)}" for name, value in row.items())
        for row in rows.to_dict("records") or [{}] * len(rows)
    ]
    if len(set(labels)) < len(labels) or "" in labels:
        labels = [f"row {i}: {label}".removesuffix(": ") for i, label in enumerate(labels, 1)]
    outcomes = design.model.predict(estimates[0], first.take([0])).labels
    if len(rows) * len(outcomes) > MAX_TERMS:
        raise ValueError(
            f"There would be {len(rows) * len(outcomes):,} predictions, and the limit is "
            f"{MAX_TERMS:,}. Give fewer rows at a time."
        )
    with blaming("the new data"):
        coded = (design.encode_new(rows, own) if own else first for own in fits.statistics)
        each = [[design.model.predict(*own)] for own in zip(estimates, coded, strict=True)]
    outcome = design.outcome.text
    terms = [
        f"{outcome} = {level} | {label}" if len(outcomes) > 1 else label
        for label in labels
        for level in outcomes
    ]
    what = "predicted {}" + (", relative to a row whose terms are all zero" if logs else "")
    return replace(fits.derive(per_copy, what, terms, each), effects=logs)


def _as_rows(newdata: Any, columns: Sequence[str]) -> pd.DataFrame:
    if isinstance(newdata, pd.Series):
        newdata = newdata.to_dict()
    if isinstance(newdata, Mapping) and not any(map(pd.api.types.is_list_like, newdata.values())):
        newdata = [newdata]
    if not isinstance(newdata, pd.DataFrame | Mapping | list | tuple):
        raise ValueError('there is no table. Give a DataFrame, or a mapping such as {"x": [0, 1]}.')
    rows = pd.DataFrame(newdata)
    if lacking := [repr(name) for name in columns if name not in rows]:
        raise ValueError(f"there is no column {some(lacking)}. Give a value of each predictor.")
    if not len(rows):
        raise ValueError("there are no rows.")
    return rows[list(columns)].reset_index(drop=True)


def _shown(value: Any) -> Hashable:
    return as_level(float(f"{value:.10g}") if isinstance(value, float) else value)


class Change(NamedTuple):
    """A change of one column: from its reference to another level, or else by a small step."""

    term: str
    column: str
    levels: tuple[Hashable, Hashable] | None = None


def marginal_effects(per_copy: PerCopy, fits: Fits, wishes: Sequence[str]) -> PerCopy:
    design, walk = fits.design, fits.walk
    columns = listed([_column(wish, design) for wish in wishes]) or _predictors(design)
    if not columns:
        raise ValueError("The model has no predictor, so it has no marginal effect.")
    if walk is None:
        raise ValueError("A saved result lacks the copies that marginal effects need. Pool again.")
    fitted = dict(zip(per_copy.names, np.nan_to_num(per_copy.estimates), strict=True))
    replicates, effects, deviations = walk.replicates, list[Change](), []

    def averages(name: str, frame: pd.DataFrame) -> Iterator[Prediction]:
        if not fits.inspection.has_seen(name, frame):
            raise ValueError("the rows have changed since they were fitted. Pool the copies again.")
        # From here on, the design holds this copy's statistics, such as `x.mean()`.
        arrays = design.encode(frame, replicates.weights if replicates else None)
        at = arrays.positions
        counts = replicates.weights[at] if replicates else np.ones(len(at))
        shares = counts * arrays.prior / np.sum(counts * arrays.prior)
        rows = frame[design.predictor_columns].iloc[at].reset_index(drop=True)
        if not effects:
            effects.extend(
                effect for column in columns for effect in _effects(rows[column], design)
            )
        for effect in effects:
            outcomes, changes, gradient = _changes(effect, rows, shares, fitted[name], design)
            if replicates:  # whose weights move the average, as well as the fit
                influences = (changes - shares @ changes) * (shares / counts)[:, None]
                deviations.append(replicates.spread(influences, at).deviations)
            yield Prediction(outcomes, shares @ changes, gradient)

    each = [own for _, own in walk.each(lambda *copy: list(averages(*copy)))]
    outcomes = each[0][0].labels
    terms = [
        f"{level}: {e.term}" if outcomes[1:] else e.term for e in effects for level in outcomes
    ]
    derived = fits.derive(per_copy, "average marginal effects on the {}", terms, each)
    derived.spread = derived.spread and derived.spread.plus(np.hstack(deviations))
    owners = [effect.column for effect in effects for _ in outcomes]
    derived.blocks = {c: [j for j, owner in enumerate(owners) if owner == c] for c in columns}
    if switches := [e.term for e in effects if e.levels and e.term == e.column]:
        derived.facts["Estimates"] += f", with {some(switches)} changed from 0 to 1"
    return derived


def _predictors(design: Design) -> list[str]:
    return list(dict.fromkeys(name for names in design.term_columns for name in names))


def _column(wish: str, design: Design) -> str:
    if isinstance(wish, str) and wish in design.factors and design.factors[wish].is_code:
        return design.factors[wish].columns[0]
    if not isinstance(wish, str) or wish.strip("`") not in _predictors(design):
        raise ValueError(
            f"A marginal effect is that of a predictor's column, and {wish!r} is not one. The "
            f"model has {some(_predictors(design), 20) or 'none'}."
        )
    return wish.strip("`")


def _effects(values: pd.Series, design: Design) -> list[Change]:
    column = str(values.name)
    for name, factor in design.factors.items():
        if (
            name in design.levels
            and factor.columns == [column]
            and (factor.is_code or not factor.code)
        ):
            base = design.references.get(name, design.levels[name][0])
            others = [level for level in design.levels[name] if level != base]
            return [Change(f"{name}[T.{level}]", column, (base, level)) for level in others]
    if column not in design.dates and is_text(values):
        raise ValueError(f"{column} holds labels. Make it a term of its own, to have its effects.")
    return [Change(column, column, (0, 1) if values.isin([0, 1]).all() else None)]


def _changes(
    effect: Change, rows: pd.DataFrame, shares: Floats, estimates: Floats, design: Design
) -> Prediction:
    """Each row's change in the prediction, and the gradient of their average."""
    low, high, distance = _ends(effect, rows, design)
    block = max(BLOCK_CELLS // len(estimates), 1)
    changes, gradient = [], np.zeros(())
    for start in range(0, len(rows), block):
        at = np.arange(start, min(start + block, len(rows)))
        before, after = (design.model.predict(estimates, end.take(at)) for end in (low, high))
        changes.append((after.values - before.values) / distance[at, None])
        slopes = after.gradient - before.gradient
        gradient = gradient + np.tensordot(shares[at] / distance[at], slopes, 1)
    return Prediction(after.labels, np.concatenate(changes), gradient)


def _ends(effect: Change, rows: pd.DataFrame, design: Design) -> tuple[Arrays, Arrays, Floats]:
    """The rows before and after the change, and its size."""

    def coded(values: object) -> Arrays:
        return design.encode_new(rows.assign(**{effect.column: values}), changed=effect.column)

    if effect.levels:
        return coded(effect.levels[0]), coded(effect.levels[1]), np.ones(len(rows))
    days = as_days(rows[effect.column]) if effect.column in design.dates else None
    x = (rows[effect.column] if days is None else days).to_numpy(dtype=float)
    # A small value takes a smaller step, so that log(x) stays defined and accurate.
    step = STEP * np.clip(np.abs(x), 1e-4 * x.std(), x.std()) if x.std() else np.full(len(x), STEP)
    ends = x - step, x + step
    low, high = map(coded, ends)
    spans = np.ptp(high.x, axis=0)
    if ((np.abs(high.x - low.x).max(axis=0) > 0.5 * spans) & (spans > 0)).any():
        raise ValueError(
            f"the model jumps at some values of {effect.column}, so it has no slope there. "
            "Compare predictions at two values instead."
        )
    return low, high, ends[1] - ends[0]
