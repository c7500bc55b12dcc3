report: "../report/front.rst"


rule describe_provenance:
    input:
        sources("dipstick.runs.provenance_page"),
        STYLESHEET,
        f"{OUT}/provenance.json",
        script=script("describe_provenance"),
        config=f"{OUT}/config.json",
    output:
        findings_page(f"{OUT}/provenance.html", 9, "Provenance"),
    log:
        f"{OUT}/logs/describe_provenance.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} {input.config:q} {output:q} 2>{log:q}"


DRAWING = (
    "dipstick.papers.nombo_charest.report.draw",
    "dipstick.papers.nombo_charest.experiments.draw",
    "dipstick.synthesizers.registry",
)
DRAWN = {
    group: [path for item in items for path in item_files(item)]
    for group, items in catalogue.groups({block.simulation for block in BLOCKS}).items()
}
DRAWN["overview"] += [
    findings_page(f"{OUT}/inference/findings.html", 1, "Valid intervals"),
    listed(
        f"{OUT}/inference/comparison.csv",
        catalogue.CHECKS,
        "Tables",
        "Check 2 CSV",
        "The same cells, to download",
    ),
]
if EXPERIMENTS := experiments({block.variant for block in BLOCKS}):
    DRAWN["experiments"] = [
        findings_page(f"{OUT}/inference/new_findings.html", 2, "New findings"),
        *(path for item in EXPERIMENTS for path in item_files(item)),
    ]
TARGETS["inference"] = [str(path) for paths in DRAWN.values() for path in paths]

for group, paths in DRAWN.items():

    rule:
        name:
            f"draw_{group}"
        input:
            sources(*DRAWING),
            STYLESHEET,
            ROOT / "src/dipstick/papers/nombo_charest/report/nombo-charest.csv",
            f"{OUT}/inference/replications.parquet",
            f"{OUT}/inference/summary.csv",
            f"{OUT}/inference/cells.csv",
            script=script("draw_inference"),
            config=f"{OUT}/config.json",
        output:
            paths,
        log:
            f"{OUT}/logs/draw_inference/{group}.log",
        conda:
            env("core")
        threads: 1
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            group=group,
        shell:
            "python {input.script:q} {params.group} {input.config:q} 2>{log:q}"


rule draw_claims:
    input:
        sources("dipstick.papers.claims.draw"),
        STYLESHEET,
        multiext(f"{OUT}/inference/", "summary.csv", "cells.csv", "comparison.csv"),
        multiext(f"{DISPARITY}/", "verdicts.csv", "comparison.csv"),
        script=script("draw_claims"),
        config=rules.save_config.output,
    output:
        findings_page(f"{OUT}/claims.html", 0, "The papers' claims"),
        multiext(f"{OUT}/claims", ".csv", ".md"),
    log:
        f"{OUT}/logs/draw_claims.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        "python {input.script:q} {input.config:q} 2>{log:q}"


# The record holds no synthetic rows, and so no sheets of them.
SHEETS = [] if FROM_RECORD else study.disparity.settings


rule draw_disparity:
    input:
        sources("dipstick.papers.ganev.report.draw"),
        STYLESHEET,
        ROOT / "src/dipstick/papers/ganev/report/ganev.csv",
        DISPARITY_RESULTS,
        script=script("draw_disparity"),
    output:
        findings_page(f"{DISPARITY}/disparity_findings.html", 3, "Class disparity"),
        [disparity_files(item) for item in disparity_catalogue.items(SHEETS)],
        f"{DISPARITY}/comparison.csv",
        f"{DISPARITY}/verdicts.csv",
    log:
        f"{OUT}/logs/draw_disparity.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        folder=lambda wildcards: DISPARITY,
        sheets="sheets" if SHEETS else "no_sheets",
    shell:
        "python {input.script:q} {params.folder:q} {params.sheets} 2>{log:q}"


TARGETS["disparity"] = [*rules.draw_disparity.output]
