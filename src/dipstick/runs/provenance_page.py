"""The page that says what a run was made with."""

import json
from pathlib import Path

import yaml

from dipstick.render import page


def provenance(folder: Path) -> str:
    """From config.json and provenance.json in results/<preset>."""
    config, run = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("config", "provenance")
    )
    commit = run["commit"] or "not a git checkout"
    facts = {
        "Preset": config["preset"],
        "Master seed": config["seed"],
        "Device": config["device"],
        "Commit": commit + (", with uncommitted changes" if run["dirty"] else ""),
        "Recorded": run["created"],
        "Platform": run["platform"],
        "Snakemake": run["snakemake"],
    }
    envs = [[name, ", ".join(pins)] for name, pins in run["envs"].items()]
    return page.page(
        "Provenance",
        page.table(["This run", ""], [[name, str(fact)] for name, fact in facts.items()], labels=2),
        page.folded("Every setting", page.code(yaml.safe_dump(config, sort_keys=False))),
        page.folded("Pinned software", page.table(["Env", "Packages"], envs, labels=2)),
    )
