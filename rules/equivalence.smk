rule compare_engines:
    input:
        block_files("equivalence"),
        sources("dipstick.runs.equivalence"),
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


rule draw_equivalence:
    input:
        sources("dipstick.papers.nombo_charest.report.equivalence"),
        STYLESHEET,
        f"{OUT}/equivalence/intervals.csv",
        script=script("draw_equivalence"),
        config=f"{OUT}/config.json",
    output:
        findings_page(f"{OUT}/equivalence/engines.html", 4, "Fast engines"),
        listed(
            f"{OUT}/equivalence/margins.svg", "Engines", None, "Figure E1", "Intervals and margins"
        ),
        f"{OUT}/equivalence/margins.pdf",
    log:
        f"{OUT}/logs/draw_equivalence.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        "python {input.script:q} {input.config:q} 2>{log:q}"


TARGETS["equivalence"] = [*rules.draw_equivalence.output]
