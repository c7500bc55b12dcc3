"""The pages that say what a run, and the record, were made with."""

import json
from pathlib import Path
from typing import Any

import yaml

from dipstick.render import page
from dipstick.runs.provenance import commit_of
from dipstick.runs.record import Record

SAY = page.macros("papers/overview/templates/provenance.html")


def _without_counts(settings: Any) -> Any:
    """The record holds as many runs as were made, whatever its preset asks for."""
    if not isinstance(settings, dict):
        return settings
    kept = (key for key in settings if key not in ("models", "replications"))
    return {key: _without_counts(settings[key]) for key in kept}


def run_page(folder: Path, recorded: dict[str, Any]) -> str:
    """From the files in results/<preset>, and the settings of other presets that it draws on."""
    config, run = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("config", "provenance")
    )
    shown = _without_counts(config) if config["preset"] == "record" else config
    presets = {config["preset"]: shown, **recorded}
    settings = {name: yaml.safe_dump(keys, sort_keys=False) for name, keys in presets.items()}
    return page.page("The run and its settings", SAY.run(config, run, settings))


def record_page(record: Record) -> str:
    runs = [entry.run for entry in record.blocks] + [fit.run for fit in record.fits.values()]
    software = {
        (commit_of(run) or "no checkout", run["platform"], f"{env}: {', '.join(pins)}")
        for run in runs
        for env, pins in run["envs"].items()
    }
    return page.page("The record", SAY.record(software))
