"""Spread work that holds a user's functions over all cores."""

import io
import os
import pickle
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib
import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def _pickled(work: object, functions: Iterable[object]) -> bytes:
    """The work, and a list of the random generators that it holds."""
    generators = []

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: object) -> Any:
            if isinstance(value, np.random.Generator):
                generators.append(value)
            return super().reducer_override(value)

    # A function that is not installed travels as code: a worker may lack it, or hold an old one.
    installed = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    inner = [getattr(function, "func", function) for function in functions if callable(function)]
    homes = {sys.modules.get(getattr(function, "__module__", "")) for function in inner}
    own = [m for m in homes if m and not (getattr(m, "__file__", "") or "").startswith(installed)]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(buffer := io.BytesIO()).dump((work, generators))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def _work(pickled: bytes, folder: Path, path: list[str], number: int, item: object) -> Any:
    # Workers outlive a call, and their caller may have moved since they started.
    os.chdir(folder)
    sys.path[:] = path
    work, generators = pickle.loads(pickled)
    # Else a function with a generator of its own would draw the same noise for every item.
    for rng in generators:
        rng.bit_generator.state = type(rng.bit_generator)([rng.integers(2**62), number]).state
    return work(item)


def on_all_cores(
    work: Callable[[Item], Result], items: Sequence[Item], functions: Iterable[object]
) -> Iterator[Result]:
    """The work's results, in order. It may hold these `functions`, even lambdas."""
    try:
        task = joblib.delayed(partial(_work, _pickled(work, functions), Path.cwd(), sys.path[:]))
    except (pickle.PicklingError, TypeError) as error:
        warnings.warn(
            f"Only one core is used, as the synthesizer cannot be sent to others ({error}).",
            stacklevel=2,
        )
        yield from map(work, items)
        return
    # With more threads, a product's sums come in another order and its last digits differ.
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(-1, return_as="generator", batch_size=1)
    try:
        yield from pool(task(*numbered) for numbered in enumerate(items))
    except BrokenProcessPool as error:
        raise ValueError(
            "A worker process died: memory ran out, or a synthesizer crashed Python. To use less "
            "memory, set LOKY_MAX_CPU_COUNT to fewer cores."
        ) from error
