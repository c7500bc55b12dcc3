# Two studies of differentially private synthetic data. config.yaml describes every setting.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/setup.smk"


# The record's figures are drawn with no rule at hand that could train.
if FROM_RECORD:

    include: "rules/record.smk"

else:

    include: "rules/inference.smk"
    include: "rules/equivalence.smk"
    include: "rules/disparity.smk"
    include: "rules/audit.smk"
    include: "rules/nist.smk"
    include: "rules/benchmark.smk"
    include: "rules/verify.smk"


include: "rules/leaderboard.smk"
include: "rules/report.smk"
include: "rules/targets.smk"


onstart:
    start_run()


rule all:
    default_target: True
    input:
        f"{OUT}/report.html",
