include: "inputs/inference.smk"


rule draw_originals:
    input:
        sources("dipstick.runs.originals"),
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
    shell:
        "python {input.script:q} {params.seed} {wildcards.simulation} {params.rows}"
        " {wildcards.number} {output:q} 2>{log:q}"


rule synthesize_copies:
    input:
        block_originals,
        script=script("synthesize_copies"),
    output:
        copies=temp(f"{OUT}/scratch/{{block}}.npy"),
        notes=temp(f"{OUT}/scratch/{{block}}.json"),
    log:
        f"{OUT}/logs/synthesize_copies/{{block}}.log",
    conda:
        block_env
    threads: 1
    resources:
        mem_mb=block_memory,
        runtime=block_minutes,
        gpu=block_gpus,
    params:
        block=block_json,
        code=block_code,
        originals=lambda wildcards: f"{OUT}/{ORIGINALS}",
    shell:
        "python {input.script:q} {params.block:q} {params.originals:q} {output:q} &>{log:q}"


rule estimate_copies:
    input:
        block_originals,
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
        mem_mb=lambda wildcards: 600 + originals_mb(wildcards),
        runtime=20,
    params:
        # The copies are temporary, so this rule has to notice whatever changes them.
        block=block_json,
        synthesis=block_code,
        estimation=fingerprint(*sources("dipstick.runs.estimation")),
        originals=lambda wildcards: f"{OUT}/{ORIGINALS}",
        envs=block_envs,
    shell:
        "python {input.script:q} {params.block:q} {params.originals:q} {input.copies:q}"
        " {output:q} {params.envs:q} 2>{log:q}"


rule combine_copies:
    input:
        block_files("inference"),
        sources("dipstick.runs.record.reading"),
        RECORD.parts,
        script=script("combine_copies"),
        config=rules.save_config.output,
    output:
        replications=f"{OUT}/inference/replications.parquet",
        cells=f"{OUT}/inference/cells.csv",
    log:
        f"{OUT}/logs/combine_copies.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        blocks=lambda wildcards: f"{OUT}/blocks",
    shell:
        "python {input.script:q} {input.config:q} {params.blocks:q} {output:q} 2>{log:q}"


rule summarise_replications:
    input:
        sources("dipstick.runs.summary"),
        script=script("summarise_replications"),
        replications=rules.combine_copies.output.replications,
    output:
        f"{OUT}/inference/summary.csv",
    log:
        f"{OUT}/logs/summarise_replications.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        "python {input.script:q} {input.replications:q} {output:q} 2>{log:q}"
