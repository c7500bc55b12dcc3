PAGES = {"report": WHOLE} | TARGETS


for target in TARGETS:

    rule:
        name:
            target
        input:
            f"{OUT}/{target}.html",
        localrule: True


rule write_report:
    """`snakemake --report` as a step of the run, so that one command ends in a page to read."""
    input:
        ROOT / "report/front.rst",
        contents=lambda wildcards: [*PAGES[wildcards.page], *PROVENANCE],
    output:
        f"{OUT}/{{page}}.html",
    log:
        f"{OUT}/logs/write_report/{{page}}.log",
    wildcard_constraints:
        page="|".join(PAGES),
    localrule: True
    conda:
        env("core")
    params:
        python=sys.executable,
        snakefile=ROOT / "Snakefile",
        config=USER_CONFIG,
        # Relative paths are looked for beside these.
        config_files=CONFIG_FILES,
    shell:
        # Snakemake itself may be installed in the user's site-packages.
        "config=$(mktemp); trap 'rm $config' EXIT; printf '%s' {params.config:q} >$config;"
        " PYTHONNOUSERSITE= {params.python:q} -m snakemake {input.contents:q} --snakefile {params.snakefile:q}"
        " --configfile {params.config_files:q} $config --report {output:q} &>{log:q}"
