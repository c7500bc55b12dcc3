rule unpack_record:
    input:
        sources(
            "dipstick.papers.ganev.record",
            "dipstick.runs.record.reading",
            "dipstick.papers.overview.provenance",
        ),
        TEMPLATES,
        RECORD.parts,
        script=script("unpack_record"),
        config=rules.save_config.output,
    output:
        INFERENCE_RESULTS,
        DISPARITY_RESULTS,
        contents=findings_page(f"{OUT}/contents.html", 8, "The record"),
    log:
        f"{OUT}/logs/unpack_record.log",
    localrule: True
    conda:
        env("core")
    params:
        rules=json.dumps(recorded_rules(RECORDED)),
    shell:
        "python {input.script:q} {input.config:q} {params.rules:q} 2>{log:q}"
