"""Call a user's function: from an array to a DataFrame, and from its copies back to arrays.

This file also runs as a program in the function's own env, which may be old and lack dipstick. So
it needs only Python 3.8, NumPy and pandas 1, and it trades only built-in types with its parent.
"""

from __future__ import annotations

import copy
import hashlib
import inspect
import os
import pickle
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd


class BadCopy(Exception):
    """The function raised, or what it returned is no copy of the table."""


class BadFunction(ValueError):
    """The function cannot be called at all."""


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename == __file__ else f" ({Path(frame.filename).name}:{frame.lineno})"
    return f"{type(error).__name__}: {str(error)[:500]}{where}"


def _module_in(file: str) -> ModuleType:
    """The file as a module, which can import those beside it."""
    path = Path(file).resolve()
    # An edited file is another module, in a notebook and in a worker that outlives one check.
    source = path.read_bytes()
    key = f"_synthesizer_{hashlib.sha256(os.fsencode(path) + source).hexdigest()[:16]}"
    if key not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[key] = ModuleType(key)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[key]
            raise
    return sys.modules[key]


def load(reference: str) -> Callable[..., Any]:
    """The function that "file.py:name" or "package.module:name" means."""
    home, _, name = reference.rpartition(":")
    if home.endswith(".py") and not Path(home).is_file():
        raise BadFunction(f"There is no file {home}, which should hold the synthesizer {name}.")
    try:
        module = _module_in(home) if home.endswith(".py") else import_module(home)
    except (Exception, SystemExit) as error:
        raise BadFunction(f"{home} cannot be imported: {_described(error)}") from error
    function = getattr(module, name, None)
    if not callable(function):
        raise BadFunction(f"{home} has no function called {name}.")
    return function


def extras(function: Callable[..., Any], settings: dict[str, Any]) -> list[str]:
    """Which of `analyses` and `copies` the function names, once it is known to take the rest."""
    signature = inspect.signature(function)
    named = [name for name in ("analyses", "copies") if name in signature.parameters]
    keywords = dict.fromkeys(["epsilon", "delta", "rows", "seed", *named, *settings])
    try:
        signature.bind("table", "schema", **keywords)
    except TypeError as error:
        raise BadFunction(
            f"The synthesizer cannot be called ({error}). It must take "
            f"(table, schema, *, {', '.join(keywords)})."
        ) from None
    return named


def _column(values: np.ndarray, field: dict[str, Any]) -> Any:
    missing = np.isnan(values)
    if field["levels"]:
        codes = np.where(missing, -1, values).astype(int)
        if field["type"] == "string":
            return pd.Categorical.from_codes(codes, field["levels"])
        values = np.array([*field["levels"], np.nan], dtype=float)[codes]
    if field["unit"]:
        return values.astype(f"datetime64[{field['unit']}]").astype("datetime64[s]")
    if field["type"] == "number":
        return values.copy()
    plain, nullable = (bool, "boolean") if field["type"] == "boolean" else ("int64", "Int64")
    return pd.Series(values).astype(nullable) if missing.any() else values.astype(plain)


def _values(column: pd.Series, field: dict[str, Any]) -> np.ndarray:
    name, missing = field["name"], column.isna().to_numpy()
    if field["levels"]:
        # Python takes 1, 1.0 and True for one key. A level "2" may come back as the number.
        codes = {level: code for code, level in enumerate(field["levels"])}
        positions, seen = pd.factorize(column)
        found = [codes.get(value, codes.get(str(value), np.nan)) for value in seen]
        values, wanted = np.array([*found, np.nan])[positions], "one of its levels"
    elif field["unit"]:
        dates = pd.to_datetime(column.astype(str), errors="coerce", utc=True).dt.tz_localize(None)
        steps = dates.to_numpy().astype(f"datetime64[{field['unit']}]").astype("int64")
        values, wanted = np.where(dates.isna(), np.nan, steps), "a date"
    else:
        plain = column.astype(object) if column.dtype.name == "category" else column
        numbers = pd.to_numeric(plain, errors="coerce")
        values, wanted = numbers.to_numpy(dtype=float, na_value=np.nan), "a finite number"
    stray = ~np.isfinite(values) & ~missing
    if stray.any():
        raise BadCopy(f"column {name!r} holds {str(column[stray].iloc[0])[:40]!r}, not {wanted}")
    return values


def _array(frame: Any, fields: list[dict[str, Any]], rows: int) -> np.ndarray:
    if not isinstance(frame, pd.DataFrame):
        raise BadCopy(f"the function returned {type(frame).__name__}, not a DataFrame")
    names, given = [field["name"] for field in fields], list(frame.columns)
    faults = {
        "lacks": [name for name in names if name not in given],
        "adds": [name for name in given if name not in names],
        "repeats": [name for name in names if given.count(name) > 1],
    }
    said = [f"{verb} {', '.join(map(repr, found[:10]))}" for verb, found in faults.items() if found]
    if said:
        raise BadCopy(f"the copy has the wrong columns: it {' and '.join(said)}")
    if len(frame) != rows:
        raise BadCopy(f"the copy has {len(frame):,} rows, but {rows:,} were asked for")
    return np.column_stack([_values(frame[field["name"]], field) for field in fields])


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """So that a function which draws from the global generators repeats too."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def make_copies(job: dict[str, Any]) -> list[bytes] | str:
    """The bytes of a copy for each of the job's seeds, or why there are none."""
    function = job["function"] if callable(job["function"]) else load(job["function"])
    fields, seeds, named = job["fields"], job["seeds"], extras(function, job["settings"])
    table = np.frombuffer(job["table"]).reshape(-1, len(fields))
    offered = {"analyses": job["analyses"], "copies": len(seeds)}
    keywords = {**job["settings"], **{name: offered[name] for name in named}, "rows": len(table)}
    keywords["epsilon"], keywords["delta"] = job["total" if "copies" in named else "share"]

    def call(seed: int) -> Any:
        # Every call gets its own arguments, which it is free to change.
        frame = pd.DataFrame({f["name"]: _column(table[:, j], f) for j, f in enumerate(fields)})
        with _seeded(seed):
            made = function(
                frame, copy.deepcopy(job["schema"]), seed=seed, **copy.deepcopy(keywords)
            )
            return list(made) if isinstance(made, Iterator) else made

    try:
        frames = call(seeds[0]) if "copies" in named else map(call, seeds)
        if "copies" in named and not (
            isinstance(frames, (list, tuple)) and len(frames) == len(seeds)
        ):
            raise BadCopy(f"a function that takes `copies` must return a list of {len(seeds)}")
        return [_array(frame, fields, len(table)).tobytes() for frame in frames]
    except BadCopy as error:
        return str(error)
    except (Exception, SystemExit) as error:
        return _described(error)


def _serve() -> None:
    """Answer jobs on standard input until it ends. The function's own printing goes to the log."""
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    while jobs.peek(1):
        answer: Any
        try:
            answer = make_copies(pickle.load(jobs))
        except BadFunction as error:
            answer = ValueError(str(error))
        pickle.dump(answer, answers, protocol=4)
        answers.flush()


if __name__ == "__main__":
    _serve()
