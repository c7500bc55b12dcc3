"""Have a user's function make the copies, in this process or in its own env."""

import pickle
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.synthesizers.outside import Outside, calling
from dipstick.synthesizers.protocol import Domain, Failure, Fits, Made, Plan

IDENTICAL = (
    "The synthesizer returned identical copies, so their spread cannot show its noise. Draw its "
    "randomness from `seed`, which differs for each copy."
)


class _Caller:
    """Another interpreter stays up between jobs, so that the function's imports are paid once."""

    def __init__(self, python: str | None) -> None:
        self._python = python
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, job: dict[str, Any]) -> list[bytes] | str:
        if self._python is None:
            return calling.make_copies(job)
        process = self._process = self._process or subprocess.Popen(
            [self._python, calling.__file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin, protocol=4)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            self.close()
            return f"the function's process ended with status {process.returncode}"
        if isinstance(answer, ValueError):
            raise answer
        return answer

    def close(self) -> None:
        if self._process:
            self._process.communicate()
        self._process = None


_KEPT: dict[str | None, _Caller] = {}


@contextmanager
def kept(python: str | None) -> Iterator[_Caller]:
    """Fits in this interpreter share one process, until the outermost of these blocks ends."""
    if python in _KEPT:
        yield _KEPT[python]
        return
    _KEPT[python] = _Caller(python)
    try:
        yield _KEPT[python]
    finally:
        _KEPT.pop(python).close()


def _job(method: Outside) -> dict[str, Any]:
    schema = method.schema
    assert schema is not None, "the method has not been told the schema"
    units = {"date": "D", "datetime": "s"}
    written = schema.model_dump(mode="json", by_alias=True, exclude_unset=True)
    # The table arrives typed, so its bounds and levels are spelt in the one default way.
    written["fields"] = [field.plain() for field in schema.fields]
    return {
        "function": method.function,
        "settings": dict(method.settings),
        "schema": written,
        "analyses": [analysis.to_dict() for analysis in method.analyses],
        "fields": [
            {"name": f.name, "type": f.type, "levels": list(f.levels), "unit": units.get(f.type)}
            for f in schema.fields
        ],
    }


def fit(
    method: Outside,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    (plan,) = plans
    job = _job(method) | {"total": astuple(plan.total), "share": astuple(method.share(plan))}
    with kept(method.python) as call:
        for position, (table, source) in enumerate(zip(tables, noise, strict=True)):
            seeds = [source.seed() for _ in range(plan.copies)]
            made = call(job | {"table": table.astype(float).tobytes(), "seeds": seeds})
            if isinstance(made, str):
                yield position, plan, Failure(made)
                continue
            if len(set(made)) < len(made):
                warnings.warn(IDENTICAL, stacklevel=2)
            yield position, plan, Made([np.frombuffer(c).reshape(table.shape) for c in made])
