rule compare_engines:
    input:
        block_files("equivalence"),
        sources("dipstick.papers.engines"),
        script=script("compare_engines"),
        config=rules.save_config.output,
    output:
        f"{OUT}/equivalence/intervals.csv",
    log:
        f"{OUT}/logs/compare_engines.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        blocks=lambda wildcards: f"{OUT}/blocks",
    shell:
        "python {input.script:q} {input.config:q} {params.blocks:q} {output:q} 2>{log:q}"
