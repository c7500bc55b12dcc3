rule save_config:
    output:
        f"{OUT}/config.json",
    log:
        f"{OUT}/logs/save_config.log",
    localrule: True
    conda:
        env("core")
    params:
        config=study.model_dump_json(),
    shell:
        "printf '%s' {params.config:q} | python -m json.tool - {output:q} 2>{log:q}"


rule record_provenance:
    input:
        script=script("record_provenance"),
        envs=sorted(ROOT.glob("envs/*.yaml")),
        own=sorted({arm.env for _, _, arm in study.inference.arms() if arm.env}),
        config=rules.save_config.output,
    output:
        f"{OUT}/provenance.json",
    log:
        f"{OUT}/logs/record_provenance.log",
    localrule: True
    conda:
        env("core")
    params:
        known=lambda wildcards: json.dumps(revision(ROOT) | {"snakemake": snakemake.__version__}),
    shell:
        "python {input.script:q} {params.known:q} {output:q} {input.own:q} {input.envs:q} 2>{log:q}"


rule link_env:
    """Build an env, and give it a path that tests and other jobs can find."""
    output:
        directory("results/envs/{name}"),
    log:
        "results/envs/{name}.log",
    localrule: True
    conda:
        lambda wildcards: env(wildcards.name)
    shell:
        'mkdir {output:q} && ln -s "$CONDA_PREFIX/bin" {output:q}/bin 2>{log:q}'
