"""The one place where training on a GPU differs from training on a CPU.

A training step takes its batch and its random draws as tensor arguments, updates weights in place
and returns nothing. Drawn outside the step, noise is fresh however the step is run.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

WARM_UP_STEPS = 2
"""Steps run plainly before a graph is recorded, so that compiling and allocating are over."""
OLDEST_DRIVERS = {"12": 525, "13": 580}
"""By CUDA's major version, from NVIDIA's guide to minor version compatibility."""


def _why_no_gpu() -> str:
    """The cause and its remedy. torch itself only warns when the driver is too old."""
    if not torch.version.cuda:
        return "it was built without CUDA. Use the torch-cuda env"
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True) if shutil.which(query[0]) else None
    if not done or done.returncode or not (driver := done.stdout.partition(".")[0]).isdigit():
        return "nvidia-smi shows no driver. Run on a machine with an NVIDIA GPU"
    if int(driver) < (oldest := OLDEST_DRIVERS.get(torch.version.cuda.partition(".")[0], 0)):
        return (
            f"CUDA {torch.version.cuda} needs NVIDIA's driver {oldest} or later, and this machine "
            f"has {driver}. Update it, pin a torch for an older CUDA in envs/torch-cuda.yaml"
        )
    return "the driver shows it no card. Check CUDA_VISIBLE_DEVICES"


def select(name: str) -> torch.device:
    """The device "cpu" or "cuda". On a GPU, large products round their inputs to TensorFloat-32."""
    if name == "cuda":
        if not torch.cuda.is_available():
            raise RuntimeError(f"torch finds no GPU: {_why_no_gpu()}, or set device: cpu")
        torch.set_float32_matmul_precision("high")
    else:
        # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it
        # returns each step's tensors to the kernel, and page faults take a third of the time.
        torch.empty(31 * 2**20, dtype=torch.uint8)
    return torch.device(name)


@contextmanager
def without_subnormals(device: torch.device) -> Iterator[None]:
    """On a CPU, round float32 values below 10⁻³⁸ to zero in this thread.

    Late in a long training, gradients and their squares sink that low, and Intel's processors then
    take twice as long for a step. Such values are far too small to move a weight.
    """
    was_flushing = bool(torch.tensor(1e-30, dtype=torch.float32) * 1e-10 == 0)
    torch.set_flush_denormal(was_flushing or device.type == "cpu")
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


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
