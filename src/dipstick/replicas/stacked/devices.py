"""The one place where training on a GPU differs from training on a CPU.

A training step takes its batch and its random draws as tensor arguments, updates weights in place
and returns nothing. Drawn outside the step, noise is fresh however the step is run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

WARM_UP_STEPS = 2
"""Steps run plainly before a graph is recorded, so that compiling and allocating are over."""


def select(name: str) -> torch.device:
    """The device "cpu" or "cuda". On a GPU, large products round their inputs to TensorFloat-32."""
    if name == "cuda":
        try:
            torch.cuda.init()
        except (AssertionError, RuntimeError) as error:
            raise RuntimeError(
                f"torch finds no GPU ({error}). Run the env torch-cuda where an NVIDIA card has "
                "driver 580 or later, or set device: cpu"
            ) from error
        torch.set_float32_matmul_precision("high")
    else:
        # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it
        # returns each step's tensors to the kernel, and page faults take a third of the time.
        torch.empty(31 * 2**20, dtype=torch.uint8)
    return torch.device(name)


@contextmanager
def without_subnormals() -> Iterator[None]:
    """On a CPU, round float32 values below 10⁻³⁸ to zero in this thread.

    Late in a long training, gradients and their squares sink that low, and Intel's processors then
    take twice as long for a step. Such values are far too small to move a weight.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def fused(step: Callable[Arguments, Result], device: torch.device) -> Callable[Arguments, Result]:
    """On a GPU, compile a step, so that the operations between two products share one pass.

    On a CPU, compiling needs a C++ compiler; there the step only drops autograd's bookkeeping.
    """
    if device.type == "cpu":
        return torch.inference_mode()(step)
    # Without `deterministic`, kernels are chosen by timing, and rounding differs between runs.
    return torch.compile(step, dynamic=False, options={"deterministic": True})


def replayed(step: Callable[..., None], device: torch.device) -> Callable[..., None]:
    """On a GPU, record a step once as a CUDA graph and replay it on each call's arguments.

    The arguments must keep their shapes, and the step must not branch on values that change.
    """
    return step if device.type == "cpu" else _Replay(step)


class _Replay:
    def __init__(self, step: Callable[..., None]) -> None:
        self._step, self._calls = step, 0
        self._arguments: list[Tensor] = []
        self._graph, self._side = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, *arguments: Tensor) -> None:
        if not self._calls:
            self._arguments = [argument.new_empty(argument.shape) for argument in arguments]
        for recorded, argument in zip(self._arguments, arguments, strict=True):
            recorded.copy_(argument)
        self._calls += 1
        if self._calls <= WARM_UP_STEPS:
            # torch requires a side stream here. Using the recording's own also sets up the
            # libraries' workspaces for it, which are kept by stream.
            self._side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._side):
                self._step(*self._arguments)
            torch.cuda.current_stream().wait_stream(self._side)
            return
        if self._calls == WARM_UP_STEPS + 1:
            with torch.cuda.graph(self._graph, stream=self._side):
                self._step(*self._arguments)
        self._graph.replay()
