ACS_SCHEMA = ROOT / "workflow/tables/acs.schema.json"


rule release_for_nist:
    input:
        sources("dipstick.papers.leaderboard.nist", "dipstick.synthesizers.tailored.measure.steps"),
        script=script("release_for_nist"),
        files=["results/tables/acs.csv", ACS_SCHEMA],
    output:
        temp(multiext(f"{OUT}/nist/{{case}}/", "original.csv", "weighted.csv", "copy.csv")),
        ours=f"{OUT}/nist/{{case}}/ours.csv",
    log:
        f"{OUT}/logs/release_for_nist/{{case}}.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        seed=study.seed,
    shell:
        "python {input.script:q} {input.files:q} {params.seed} {output.ours:q} 2>{log:q}"


rule score_with_sdnist:
    input:
        rules.release_for_nist.output,
        ours=rules.release_for_nist.output.ours,
        script=script("score_with_sdnist"),
        schema=ACS_SCHEMA,
    output:
        f"{OUT}/nist/{{case}}/scores.csv",
    log:
        f"{OUT}/logs/score_with_sdnist/{{case}}.log",
    conda:
        env("sdnist")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        "python {input.script:q} {input.schema:q} {input.ours:q} {output:q} &>{log:q}"


rule nist:
    input:
        expand(
            f"{OUT}/nist/{{columns_epsilon}}_{{delta}}_{{replication}}/scores.csv",
            columns_epsilon=["demographic_1", "all_1", "all_10"],
            delta=["1e-6", "1e-9"],
            replication=range(3),
        ),
    output:
        f"{OUT}/nist.csv",
    log:
        f"{OUT}/logs/nist.log",
    localrule: True
    conda:
        env("core")
    shell:
        "awk 'NR == 1 || FNR > 1' {input:q} >{output:q} 2>{log:q}"
