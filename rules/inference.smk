include: "inputs/inference.smk"


rule draw_originals:
    input:
        script=script("draw_originals"),
    output:
        f"{OUT}/{ORIGINALS}/{{simulation}}/{{number}}.npy",
    log:
        f"{OUT}/logs/draw_originals/{{simulation}}/{{number}}.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=500 + study.inference.rows // 300,
        runtime=10,
    params:
        seed=study.seed,
        rows=study.inference.rows,
        code=code("draw_originals", "core", *originals_sources(SIMULATIONS)),
    shell:
        "python {input.script:q} {params.seed} {wildcards.simulation} {params.rows}"
        " {wildcards.number} {output:q} 2>{log:q}"


rule read_population:
    input:
        table_file,
        script=script("read_population"),
    output:
        multiext(f"{OUT}/populations/{{table}}/", "population.npy", "scenario.json"),
    log:
        f"{OUT}/logs/read_population/{{table}}.log",
    # A table that cannot be used stops the run before anything trains.
    priority: 20
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        scenario=lambda wildcards: TABLES[wildcards.table].model_dump_json(exclude=USE),
        code=code(
            "read_population",
            "core",
            *sources("dipstick.schemas.confidential", "dipstick.experiment.battery"),
        ),
    shell:
        "printf '%s' {params.scenario:q} | python {input.script:q} {output:q} 2>&1 | tee {log:q}"


rule synthesize_copies:
    input:
        of_block(originals_files),
        core=of_block(core_python),
        script=script("synthesize_copies"),
    output:
        copies=temp(f"{OUT}/scratch/{{block}}.rows"),
        notes=temp(f"{OUT}/scratch/{{block}}.json"),
    log:
        f"{OUT}/logs/synthesize_copies/{{block}}.log",
    conda:
        of_block(block_env)
    threads: 1
    resources:
        mem_mb=of_block(synthesis_mb),
        runtime=of_block(synthesis_minutes),
        gpu=of_block(lambda block: int(block.device == "cuda")),
        gpu_shares=of_block(lambda block: SHARES_PER_CARD * (block.device == "cuda")),
    params:
        python=job_python,
        block=of_block(lambda block: block.to_json()),
        code=of_block(synthesis_code),
        originals=of_block(originals_folder),
    shell:
        "{params.python:q} {input.script:q} {params.block:q} {params.originals:q} {output:q}"
        " &>{log:q}"


rule estimate_copies:
    input:
        of_block(originals_files),
        script=script("estimate_copies"),
        copies=rules.synthesize_copies.output,
    output:
        f"{OUT}/blocks/{{block}}.parquet",
    log:
        f"{OUT}/logs/estimate_copies/{{block}}.log",
    # Running first keeps scratch space to about one block a core.
    priority: 10
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=of_block(lambda block: 600 + originals_mb(block)),
        runtime=60,
    params:
        # The copies are temporary, so this rule has to notice whatever changes them.
        block=of_block(lambda block: block.to_json()),
        synthesis=of_block(synthesis_code),
        estimation=of_block(estimation_code),
        originals=of_block(originals_folder),
        envs=of_block(lambda block: [block_env(block), env("core")]),
    shell:
        "python {input.script:q} {params.block:q} {params.originals:q} {input.copies:q}"
        " {output:q} {params.envs:q} 2>{log:q}"


rule summarise_replications:
    input:
        block_files("inference"),
        sources("dipstick.runs.record.reading"),
        RECORD.parts,
        script=script("summarise_replications"),
        config=rules.save_config.output,
    output:
        INFERENCE_RESULTS,
    log:
        f"{OUT}/logs/summarise_replications.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        "python {input.script:q} {input.config:q} 2>&1 | tee {log:q}"
