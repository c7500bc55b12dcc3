# Without the images, the rest is still verified. `make verify` first tries to download them.
RETRAINED = SAMPLED.fits if all(map(os.path.exists, IDX_FILES)) else []


rule verify_record:
    input:
        [f"{OUT}/blocks/verify/{block.name}.parquet" for block in SAMPLED.to_compute],
        sources("dipstick.papers.ganev.record"),
        parts=RECORD.parts,
        models=[f"{DISPARITY}/fits/verify/{name}.npz" for name in RETRAINED],
        script=script("verify_record"),
        config=rules.save_config.output,
    output:
        f"{OUT}/verification.csv",
    log:
        f"{OUT}/logs/verify_record.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} {input.config:q} {output:q} {input.parts:q} {input.models:q} "
        "2>&1 | tee {log:q}"


rule verify:
    input:
        verification,
    localrule: True


rule mnist:
    input:
        IDX_FILES,
    localrule: True
