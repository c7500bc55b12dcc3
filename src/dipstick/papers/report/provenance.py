"""The pages that say what a run, and the record, were made with."""

import json
from pathlib import Path
from typing import Any

import yaml

from dipstick.render import page
from dipstick.runs.provenance import commit_of
from dipstick.runs.record.index import Record


def _without_counts(settings: Any) -> Any:
    """The record holds as many runs as were made, whatever its preset asks for."""
    if not isinstance(settings, dict):
        return settings
    kept = (key for key in settings if key not in ("models", "replications"))
    return {key: _without_counts(settings[key]) for key in kept}


def run_page(folder: Path) -> str:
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
        "Commit that drew the pages": commit
        + (", with uncommitted changes" if run["dirty"] else ""),
        "Date": run["created"],
        "Platform": run["platform"],
        "Snakemake": run["snakemake"],
    }
    envs = [[name, ", ".join(pins)] for name, pins in run["envs"].items()]
    if config["preset"] == "record":
        config = _without_counts(config)
    return page.page(
        "The run and its settings",
        page.note(
            "This is the run that drew the pages. It may have taken results from earlier runs, so "
            "the tables “What computed …” give the commits and the counts behind each result."
        ),
        page.table(["This run", ""], [[name, str(fact)] for name, fact in facts.items()], labels=2),
        page.folded("Every setting", page.code(yaml.safe_dump(config, sort_keys=False))),
        page.folded("Pinned software", page.table(["Env", "Packages"], envs, labels=2)),
    )


def record_page(record: Record) -> str:
    runs = [entry.run for entry in record.blocks] + [fit.run for fit in record.fits.values()]
    software = {
        (commit_of(run) or "no checkout", run["platform"], f"{env}: {', '.join(pins)}")
        for run in runs
        for env, pins in run["envs"].items()
    }
    return page.page(
        "The record",
        page.paragraph(
            "This report was drawn from recorded results, and nothing was trained to make it."
        ),
        page.folded(
            "What it was computed with (+ marks an edited checkout)",
            page.table(["Commit", "Platform", "Env"], sorted(software), labels=3),
        ),
    )
