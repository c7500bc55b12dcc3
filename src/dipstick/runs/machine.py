"""How much of this machine a run may use, and how its jobs share it."""

import fcntl
import os
import platform
import shutil
import subprocess
import time
from itertools import count
from pathlib import Path

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
LOCKS = Path(".snakemake")


def clock(device: str) -> float:
    """Processor time with any children's, which a busy machine hardly changes. It misses a GPU."""
    return time.perf_counter() if device == "cuda" else time.process_time() + sum(os.times()[2:4])


def usable_memory_mb() -> int:
    """Four fifths of the memory, or of the container's share of it."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if CONTAINER_LIMIT.exists() and (limit := CONTAINER_LIMIT.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return int(0.8 * total / 1e6)


def lock(name: str) -> bool:
    """Hold this lock until the process ends, however it ends; false if another process holds it.

    NFS passes a lock on to other hosts only if it is on a plain file that is open for writing.
    """
    LOCKS.mkdir(exist_ok=True)
    descriptor = os.open(LOCKS / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    return True


def gpus() -> list[str]:
    """The cards that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card.strip() for card in visible.split(",") if card.strip()]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return [] if done.returncode else done.stdout.split()


def claim_gpu() -> None:
    """Show this job one card that no other job of the run has. Call it before torch starts CUDA.

    Jobs beyond the number of cards share them evenly.
    """
    if len(cards := gpus()) > 1:
        turn = next(turn for turn in count() if lock(f"gpu.{platform.node()}.{turn}"))
        os.environ["CUDA_VISIBLE_DEVICES"] = cards[turn % len(cards)]
