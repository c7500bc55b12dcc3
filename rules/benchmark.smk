from dipstick.runs.methods import METHODS

BENCHMARK = "results/benchmark"
TIMED = ["datasynthesizer", "copula_shirley", "dpgan", "dpctgan", "pategan", "patectgan"]
TIMINGS = ["library", "fast", "block", "ten_blocks"]
# Single runs have differed by a third, so the two engines take three turns. Scaling takes one.
TURNS = [
    f"{name}.{timing}.{turn}"
    for name in TIMED
    for turn in "123"
    for timing in (TIMINGS if turn == "3" else TIMINGS[:2])
]
TIMING_FILES = [f"{BENCHMARK}/timings/{name}.json" for name in TURNS]
# Each timing waits for the one before it, so that a pair meets the same machine.
EARLIER = dict(zip(TURNS[1:], TIMING_FILES))
ENGINES = {
    (name, timing): METHODS[name].engines["library" if timing == "library" else "fast"]
    for name in TIMED
    for timing in TIMINGS
}


rule draw_benchmark_originals:
    input:
        script=ROOT / "benchmarks/engines.py",
    output:
        f"{BENCHMARK}/timings/originals.npz",
    log:
        f"{BENCHMARK}/logs/draw_benchmark_originals.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} draw {output:q} 2>{log:q}"


rule time_engine:
    input:
        lambda wildcards: sources(ENGINES[wildcards.synthesizer, wildcards.timing].module),
        lambda w: EARLIER.get(f"{w.synthesizer}.{w.timing}.{w.turn}", []),
        script=ROOT / "benchmarks/engines.py",
        originals=rules.draw_benchmark_originals.output,
    output:
        f"{BENCHMARK}/timings/{{synthesizer}}.{{timing}}.{{turn}}.json",
    log:
        f"{BENCHMARK}/logs/time_engine/{{synthesizer}}.{{timing}}.{{turn}}.log",
    wildcard_constraints:
        synthesizer="|".join(TIMED),
        timing="|".join(TIMINGS),
        turn="[123]",
    conda:
        lambda wildcards: env(ENGINES[wildcards.synthesizer, wildcards.timing].env)
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        "python {input.script:q} time {input.originals:q} {wildcards.synthesizer:q}"
        " {wildcards.timing:q} {output:q} &>{log:q}"


rule tabulate_engine_timings:
    input:
        script=ROOT / "benchmarks/engines.py",
        timings=TIMING_FILES,
    output:
        engines=f"{BENCHMARK}/engines.csv",
        products=f"{BENCHMARK}/products.csv",
        scaling=f"{BENCHMARK}/scaling.csv",
    log:
        f"{BENCHMARK}/logs/tabulate_engine_timings.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} tabulate {output:q} {input.timings:q} 2>{log:q}"


rule benchmark:
    input:
        rules.tabulate_engine_timings.output,
    localrule: True
