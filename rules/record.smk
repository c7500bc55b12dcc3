rule unpack_record:
    input:
        sources("dipstick.runs.record.reading", "dipstick.runs.record.description"),
        STYLESHEET,
        RECORD.parts,
        script=script("unpack_record"),
        config=rules.save_config.output,
    output:
        multiext(f"{OUT}/inference/", "replications.parquet", "cells.csv", "summary.csv"),
        DISPARITY_RESULTS,
        contents=findings_page(f"{OUT}/contents.html", 8, "The record"),
    log:
        f"{OUT}/logs/unpack_record.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} {input.config:q} 2>{log:q}"
