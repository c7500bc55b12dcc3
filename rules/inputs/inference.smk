import re
from dataclasses import replace
from functools import cache

from dipstick.runs.record.sampling import sample

SAMPLED = [block for _, block in sample(RECORD, study)]
CELLS = {block.stem: block for work in WORK.values() for block, _ in work}
CELLS |= {f"verify/{block.stem}": block for block in SAMPLED}
ORIGINALS = f"originals/seed{study.seed}_n{study.inference.rows}"


@cache
def block_named(name):
    """From the name alone: a cluster job reads this file anew, when other blocks are finished."""
    stem, first, last = re.fullmatch(r"(.*_)(\d+)-(\d+)", name).groups()
    return replace(CELLS[stem], first=int(first), size=int(last) - int(first) + 1)


def block_files(target):
    return [f"{OUT}/blocks/{block.name}.parquet" for block, _ in WORK[target]]


def verification(wildcards):
    if not SAMPLED:
        sys.exit("There is no record to verify. In a clone of dipstick, run `make verify`.")
    return rules.verify_record.output


def block_json(wildcards):
    return block_named(wildcards.block).to_json()


def block_originals(wildcards):
    block = block_named(wildcards.block)
    numbers = sorted({number for number, _ in block.originals})
    return [f"{OUT}/{ORIGINALS}/{block.simulation}/{number}.npy" for number in numbers]


def block_code(wildcards):
    backend = block_named(wildcards.block).method.backend
    modules = sources("dipstick.runs.synthesis", backend.module)
    return fingerprint(*modules, script("synthesize_copies"), env(backend.env))


def block_env(wildcards):
    return env(block_named(wildcards.block).method.backend.env)


def block_envs(wildcards):
    return [block_env(wildcards), env("core")]


def block_gpus(wildcards):
    return int(block_named(wildcards.block).settings.get("device") == "cuda")


def originals_mb(wildcards):
    return block_named(wildcards.block).size * study.inference.rows // 20_000


def block_memory(wildcards):
    block = block_named(wildcards.block)
    base = {"torch": 1800, "torch-cuda": 8000, "smartnoise": 1800}.get(
        block.method.backend.env, 600
    )
    return base + originals_mb(wildcards)


def block_minutes(wildcards):
    on_cpu = 10 + round(2 * cost([block_named(wildcards.block)])[1] / 60)
    return min(on_cpu, 480) if block_gpus(wildcards) else on_cpu
