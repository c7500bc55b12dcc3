rule verify_record:
    input:
        [f"{OUT}/blocks/verify/{block.name}.parquet" for block in SAMPLED],
        sources("dipstick.runs.record.verification"),
        RECORD.parts,
        script=script("verify_record"),
        config=rules.save_config.output,
    output:
        f"{OUT}/verification.csv",
    log:
        f"{OUT}/logs/verify_record.log",
    localrule: True
    conda:
        env("core")
    params:
        blocks=lambda wildcards: f"{OUT}/blocks/verify",
    shell:
        "python {input.script:q} {input.config:q} {params.blocks:q} {output:q} 2>&1 | tee {log:q}"


rule verify:
    input:
        verification,
    localrule: True
