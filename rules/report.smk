report: "../report/front.rst"


CONFIG = study.model_dump(mode="json")
ARMS = {(block.simulation, block.synthesizer, block.variant) for block in BLOCKS}
ITEMS = {"inference": catalogue.inference(ARMS, CONFIG), "disparity": catalogue.disparity(CONFIG)}
RESULTS = {"inference": INFERENCE_RESULTS, "disparity": DISPARITY_RESULTS}
VERDICTS = {
    "inference": multiext(
        f"{OUT}/inference/", "verdicts.csv", "comparison.csv", "claims.csv", "goals.csv"
    ),
    "disparity": multiext(f"{DISPARITY}/", "verdicts.csv", "comparison.csv", "claims.csv"),
    "equivalence": [f"{OUT}/equivalence/intervals.csv"],
}
# A run of other tables alone reproduces neither paper.
STUDIES = [*RESULTS] if not ARMS or catalogue.OVERVIEW[0] in ITEMS["inference"] else ["inference"]
if not FROM_RECORD:
    ITEMS["equivalence"] = [catalogue.EQUIVALENCE]
DRAWN = {
    name: [path for item in items for path in item_files(item)] for name, items in ITEMS.items()
}
# The record also holds the leaderboard's cells, whose settings its own config lacks.
OTHER_PRESETS = {
    other.preset: other.model_dump(mode="json", include={"seed", "inference"})
    for other in (RECORDED[1:] if FROM_RECORD else ())
}


rule describe_provenance:
    input:
        sources("dipstick.papers.overview.provenance"),
        TEMPLATES,
        f"{OUT}/provenance.json",
        script=script("describe_provenance"),
        config=f"{OUT}/config.json",
    output:
        findings_page(f"{OUT}/provenance.html", 9, "The run and its settings"),
    log:
        f"{OUT}/logs/describe_provenance.log",
    localrule: True
    conda:
        env("core")
    params:
        recorded=json.dumps(OTHER_PRESETS),
    shell:
        "python {input.script:q} {input.config:q} {output:q} {params.recorded:q} 2>{log:q}"


PROVENANCE = [*rules.describe_provenance.output, *([f"{OUT}/contents.html"] if FROM_RECORD else [])]

for name in RESULTS:

    rule:
        name:
            f"judge_{name}"
        input:
            sources("dipstick.papers.overview.judging"),
            sorted(ROOT.glob("src/dipstick/papers/**/*.csv")),
            sorted(ROOT.glob("src/dipstick/papers/**/*.yaml")),
            RESULTS[name],
            script=script("judge_results"),
            config=rules.save_config.output,
        output:
            VERDICTS[name],
        log:
            f"{OUT}/logs/judge_{name}.log",
        localrule: True
        conda:
            env("core")
        params:
            study=name,
        shell:
            "python {input.script:q} {input.config:q} {params.study} 2>{log:q}"


rule write_claims:
    input:
        sources("dipstick.papers.overview.judging"),
        TEMPLATES,
        [VERDICTS[name] for name in RESULTS],
        script=script("write_claims"),
        config=rules.save_config.output,
    output:
        multiext(f"{OUT}/claims", ".md", ".csv"),
    log:
        f"{OUT}/logs/write_claims.log",
    localrule: True
    conda:
        env("core")
    shell:
        "python {input.script:q} {input.config:q} 2>{log:q}"


for (name, group), items in groups(ITEMS).items():

    rule:
        name:
            f"draw_{group}"
        input:
            sources("dipstick.runs.methods", *(item.module for item in items)),
            TEMPLATES,
            RESULTS.get(name, []),
            VERDICTS[name],
            [f"{OUT}/{file}" for item in items for file in item.needs],
            script=script("draw_items"),
            config=rules.save_config.output,
        output:
            [path for item in items for path in item_files(item)],
        log:
            f"{OUT}/logs/draw/{group}.log",
        conda:
            env("core")
        threads: 1
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            study=name,
            group=group,
        shell:
            "python {input.script:q} {input.config:q} {params.study} {params.group} 2>{log:q}"


# The whole run has an article, and so has each study that can be run alone.
PAGES = {}
for name, studies in {
    "report": STUDIES,
    "inference": ["inference"],
    "disparity": ["disparity"],
}.items():
    article = f"{OUT}/article.html" if name == "report" else f"{OUT}/{name}/article.html"
    PAGES[name] = [article, *(str(path) for part in studies for path in DRAWN[part])]

    rule:
        name:
            "write_article" if name == "report" else f"write_{name}_article"
        input:
            sources("dipstick.papers.overview.article"),
            TEMPLATES,
            PROVENANCE,
            PAGES[name][1:],
            plotter=PLOTTER,
            script=script("write_article"),
            config=rules.save_config.output,
        output:
            findings_page(article, 0, "The article"),
        log:
            f"{OUT}/logs/write_article/{name}.log",
        localrule: True
        conda:
            env("core")
        params:
            studies=",".join(studies),
            revised=json.dumps([*filter(RECORD.outdated, RECORD.revisions)] if FROM_RECORD else []),
        shell:
            "python {input.script:q} {input.config:q} {output:q} {params.studies}"
            " {params.revised:q} {input.plotter:q} 2>{log:q}"


WHOLE = PAGES.pop("report") + ([*rules.write_claims.output] if len(STUDIES) > 1 else [])
TARGETS |= PAGES | {name: [*map(str, DRAWN[name])] for name in DRAWN if name not in PAGES}
if catalogue.LEADERBOARD in ITEMS["inference"]:
    TARGETS["leaderboard"] = TARGETS["inference"]
