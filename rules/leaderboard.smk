PUBLIC_TABLES = [path.name.split(".")[0] for path in sorted(ROOT.glob("workflow/tables/*.json"))]
RECORDED_BOARD = Path("results/record/leaderboard.csv")


rule fetch_table:
    """`read_population` checks what this writes against the digest in config.yaml."""
    output:
        "results/tables/{name}.csv",
    log:
        "results/tables/{name}.log",
    wildcard_constraints:
        name="|".join(PUBLIC_TABLES),
    localrule: True
    conda:
        env("core")
    params:
        nist=lambda w: ["--nist", study.acs_dir] if w.name == "acs" and study.acs_dir else [],
    shell:
        "python -m dipstick.papers.leaderboard.tables {wildcards.name} {output:q} --coin"
        " {params.nist:q} 2>&1 | tee {log:q}"


rule rank_synthesizers:
    input:
        INFERENCE_RESULTS,
        sources("dipstick.papers.leaderboard.scores"),
        script=script("rank_synthesizers"),
    output:
        f"{OUT}/leaderboard.csv",
    log:
        f"{OUT}/logs/rank_synthesizers.log",
    localrule: True
    conda:
        env("core")
    params:
        # Not an input, since only the preset `record` has the rules that make it.
        recorded=[] if FROM_RECORD or not RECORDED_BOARD.exists() else [RECORDED_BOARD],
    shell:
        "python {input.script:q} {output:q} {params.recorded:q} 2>{log:q}"


if study.preset == "leaderboard":

    rule try_peers_settings:
        input:
            lambda wildcards: expand(
                rules.read_population.output,
                table=f"{wildcards.name}_{study.inference.scenarios[wildcards.name].digest}",
            ),
            core="results/envs/core",
            config=rules.save_config.output,
            script=script("try_peers_settings"),
        output:
            f"{OUT}/tuning/{{name}}.csv",
        log:
            f"{OUT}/logs/try_peers_settings/{{name}}.log",
        conda:
            env("dpmm")
        threads: 1
        resources:
            mem_mb=2000,
            runtime=60,
        params:
            code=code("try_peers_settings", "dpmm", *sources("dipstick.papers.leaderboard.tuning")),
        shell:
            "{input.core:q}/bin/python {input.script:q} {input.config:q} {wildcards.name}"
            ' {input[0]:q} "$CONDA_PREFIX/bin/python" {output:q} 2>{log:q}'

    rule tune_peers:
        input:
            expand(rules.try_peers_settings.output, name=PUBLIC_TABLES),
        output:
            f"{OUT}/tuning.csv",
        log:
            f"{OUT}/logs/tune_peers.log",
        localrule: True
        conda:
            env("core")
        shell:
            "awk 'NR == 1 || FNR > 1' {input:q} >{output:q} 2>{log:q}"

    rule time_peers:
        input:
            script=lambda wildcards: ROOT / f"benchmarks/peers_{wildcards.library}.py",
            table=lambda wildcards: ["results/tables/cps.csv"] * (wildcards.library == "dpmm"),
        output:
            f"{OUT}/speed/{{library}}.csv",
        log:
            f"{OUT}/logs/time_peers/{{library}}.log",
        conda:
            lambda wildcards: env(wildcards.library)
        threads: 1
        resources:
            mem_mb=2000,
            runtime=60,
        shell:
            "python {input.script:q} {input.table:q} {output:q} &>{log:q}"

    rule compare_peers:
        input:
            expand(rules.time_peers.output, library=["dpmm", "twinify"]),
        localrule: True
