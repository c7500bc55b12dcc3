import re
from dataclasses import replace

from dipstick.runs.blocks import ORIGINALS_PER_FILE
from dipstick.runs.sources import estimation_sources, originals_sources, synthesis_sources
from dipstick.runs.config.own_tables import USE
from dipstick.runs.record.sampling import sample

SAMPLED = sample(RECORD, study)
STEMS = {block.stem: block for work in WORK.values() for block, _ in work}
STEMS |= {f"verify/{block.stem}": block for block in SAMPLED.to_compute}
ORIGINALS = f"originals/seed{study.seed}_n{study.inference.rows}"
TABLES = {f"{name}_{own.digest}": own for name, own in study.inference.scenarios.items()}
FUNCTION_ENVS = {
    (name, variant): os.path.abspath(arm.env)
    for variant, name, arm in study.inference.arms()
    if arm.env
}
SIMULATIONS = "dipstick.papers.nombo_charest.simulations"


@cache
def block_named(name):
    """From the name alone: a cluster job reads this file anew, when other blocks are finished."""
    stem, first, last = re.fullmatch(r"(.*_)(\d+)-(\d+)", name).groups()
    return replace(STEMS[stem], first=int(first), size=int(last) - int(first) + 1)


def of_block(function):
    """An input function, from a function of a block."""
    return lambda wildcards: function(block_named(wildcards.block))


def block_files(target):
    return [f"{OUT}/blocks/{block.name}.parquet" for block, _ in WORK[target]]


def verification(wildcards):
    if not SAMPLED.blocks:
        sys.exit("There is no record to verify. In a clone of dipstick, run `make verify`.")
    return rules.verify_record.output


def scenario_of(block):
    return study.inference.known[block.simulation]


def table_file(wildcards):
    """A table's digest names its folder, so the file's date need not count.

    But when a rule makes an ancient file anew, Snakemake drops every job that comes after it.
    """
    table = TABLES[wildcards.table].table
    return table if table.startswith("results/") else ancient(table)


def originals_folder(block):
    if block.table:
        return f"{OUT}/populations/{block.simulation}_{block.table}"
    return f"{OUT}/{ORIGINALS}/{block.simulation}"


def originals_files(block):
    if block.table:
        return multiext(f"{originals_folder(block)}/", "population.npy", "scenario.json")
    numbers = sorted({r // ORIGINALS_PER_FILE for r in block.originals})
    return [f"{originals_folder(block)}/{number}.npy" for number in numbers]


def function_env(block):
    return FUNCTION_ENVS.get((block.synthesizer, block.variant))


def block_env(block):
    """A block that is skipped whole trains nothing, and so needs no other env than the core."""
    trains = block.cost(scenario_of(block)).fits
    return function_env(block) or env(block.method.backend.env if trains else "core")


def core_python(block):
    """In a function's own env, dipstick's side of the job runs on the core env's Python."""
    return ["results/envs/core"] if function_env(block) else []


def synthesis_code(block):
    return code(
        "synthesize_copies", block.method.backend.env, *synthesis_sources(block, SIMULATIONS)
    )


def estimation_code(block):
    return code("estimate_copies", "core", *estimation_sources(block, scenario_of(block)))


def job_python(wildcards, input):
    return f"{input.core[0]}/bin/python" if input.core else "python"


def originals_mb(block):
    """They are held as float64, and a library copies them once."""
    return 16 * block.size * block.rows * len(scenario_of(block).domain) // 10**6


def synthesis_mb(block):
    heavy = {"torch": 1800, "torch-cuda": 8000, "smartnoise": 1800}
    base = 1800 if block.function else heavy.get(block.method.backend.env, 600)
    return base + originals_mb(block)


def synthesis_minutes(block):
    on_cpu = 10 + round(2 * block.cost(scenario_of(block)).seconds / 60)
    return min(on_cpu, 480) if block.device == "cuda" else on_cpu
