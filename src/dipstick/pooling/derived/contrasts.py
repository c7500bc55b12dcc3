"""Contrasts and sets of a model's terms, from the ways in which analysts write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from numbers import Real

import numpy as np
from formulaic.errors import FormulaicError
from formulaic.utils.constraints import LinearConstraints

from dipstick.models.arrays import Floats
from dipstick.pooling.copies import some

Contrast = str | Mapping[str, float]
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A plus sign that is outside backticks, parentheses and a level's square brackets.
BETWEEN_TERMS = re.compile(r"\+(?=(?:[^`]*`[^`]*`)*[^`]*$)(?![^(]*\))(?![^\[]*\])")
EXAMPLE = '"g[T.b] - g[T.c]", "10 * x" or {"x": 1, "z": -1}'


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
