include: "inputs/disparity.smk"


rule download_mnist:
    input:
        script=ancient(script("download_mnist")),
    output:
        "results/mnist/{name}",
    log:
        "results/mnist/{name}.log",
    wildcard_constraints:
        name="|".join(mnist.SHA256),
    # A cluster's nodes may have no network.
    localrule: True
    conda:
        env("core")
    params:
        mirror=study.disparity.mnist_url,
    shell:
        "python {input.script:q} {params.mirror:q} {output:q} 2>{log:q}"


rule prepare_images:
    input:
        image_sources("dipstick.papers.ganev.images"),
        script=script("prepare_images"),
        idx=IDX_FILES,
    output:
        f"{DISPARITY}/images.npz",
    log:
        f"{OUT}/logs/prepare_images.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        cap=study.disparity.class_cap,
        focus=study.disparity.focus,
    shell:
        "python {input.script:q} {params.cap} {params.focus} {output:q} {input.idx:q} 2>{log:q}"


rule score_real_images:
    input:
        sources("dipstick.papers.ganev.evaluation"),
        script=script("score_real_images"),
        images=rules.prepare_images.output,
    output:
        f"{DISPARITY}/real/{{setting}}.npz",
    log:
        f"{OUT}/logs/score_real_images/{{setting}}.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1500,
        runtime=20,
    params:
        seed=study.seed,
    shell:
        "python {input.script:q} {wildcards.setting:q} {params.seed} {input.images:q} {output:q}"
        " 2>{log:q}"


rule train_image_gan:
    input:
        script=script("train_image_gan"),
        images=rules.prepare_images.output,
    output:
        temp(f"{DISPARITY}/scratch/{{fit}}.npz"),
    log:
        f"{OUT}/logs/train_image_gan/{{fit}}.log",
    conda:
        lambda wildcards: env(fit_backend(wildcards).env)
    threads: 1
    resources:
        mem_mb=4000 if study.device == "cuda" else 2000,
        runtime=fit_minutes,
        gpu=cards_for_a_share,
        gpu_shares=int(study.device == "cuda"),
    params:
        fit=fit_json,
        code=fit_code,
        seed=study.seed,
        device=study.device,
    shell:
        "python {input.script:q} {params.fit:q} {params.seed} {params.device} {input.images:q}"
        " {output:q} &>{log:q}"


rule score_synthetic_images:
    input:
        sources("dipstick.papers.ganev.evaluation"),
        script=script("score_synthetic_images"),
        images=rules.prepare_images.output,
        sets=rules.train_image_gan.output,
    output:
        f"{DISPARITY}/fits/{{fit}}.npz",
    log:
        f"{OUT}/logs/score_synthetic_images/{{fit}}.log",
    # Running first keeps scratch space to about one model's sets a core.
    priority: 10
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1500,
        runtime=60,
    params:
        # The sets are temporary, so this rule has to notice whatever changes them.
        fit=fit_json,
        code=fit_code,
        seed=study.seed,
        envs=fit_envs,
    shell:
        "python {input.script:q} {params.fit:q} {params.seed} {input.images:q} {input.sets:q}"
        " {output:q} {params.envs:q} 2>{log:q}"


rule summarise_disparity:
    input:
        sources("dipstick.papers.ganev.summary"),
        expand(rules.score_real_images.output, setting=study.disparity.settings),
        expand(rules.score_synthetic_images.output, fit=FITS),
        RECORD.parts,
        script=script("summarise_disparity"),
        config=rules.save_config.output,
        images=rules.prepare_images.output,
    output:
        DISPARITY_RESULTS,
    log:
        f"{OUT}/logs/summarise_disparity.log",
    conda:
        env("core")
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        "python {input.script:q} {input.config:q} {input.images:q} 2>{log:q}"
