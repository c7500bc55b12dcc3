from dipstick.papers.audit import SUBJECTS

TARGETS["audit"] = [f"{OUT}/audit/audit.html"]
AUDITED = {name: subject.method.backend for name, subject in SUBJECTS.items()}
TRIALS = "dipstick.papers.audit.trials"


rule run_audit_trials:
    input:
        lambda wildcards: sources(TRIALS, AUDITED[wildcards.subject].module),
        script=script("run_audit_trials"),
    output:
        f"{OUT}/audit/scores/{{subject}}.npy",
    log:
        f"{OUT}/logs/run_audit_trials/{{subject}}.log",
    conda:
        lambda wildcards: env(AUDITED[wildcards.subject].env)
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    params:
        seed=study.seed,
    shell:
        "python {input.script:q} {params.seed} {wildcards.subject} {output:q} &>{log:q}"


rule summarise_audit:
    input:
        sources("dipstick.papers.audit.bounds"),
        TEMPLATES,
        script=script("summarise_audit"),
        scores=expand(f"{OUT}/audit/scores/{{subject}}.npy", subject=SUBJECTS),
    output:
        table=f"{OUT}/audit/bounds.csv",
        page=findings_page(TARGETS["audit"][0], 5, "Privacy audit"),
    log:
        f"{OUT}/logs/summarise_audit.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=500,
        runtime=10,
    shell:
        "python {input.script:q} {output:q} {input.scores:q} 2>{log:q}"
