"""What a run was made with."""

import platform
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml


def revision(root: Path) -> dict[str, Any]:
    """The checkout's commit and whether it has been edited; no commit outside a git checkout."""
    if not (root / ".git").exists():
        return {"commit": None, "dirty": False}

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True)
        return done.stdout.strip()

    return {"commit": git("rev-parse", "HEAD"), "dirty": bool(git("status", "--porcelain", "-uno"))}


def commit_of(run: Mapping[str, Any]) -> str:
    """As result files name it: "+" marks an edited checkout, and outside one it is empty."""
    return (run["commit"] or "")[:12] + ("+" if run["dirty"] else "")


def _pins(env_file: Path) -> list[str]:
    entries = yaml.safe_load(env_file.read_text(encoding="utf-8")).get("dependencies", [])
    return [
        str(pin)
        for entry in entries
        for pin in (entry["pip"] if isinstance(entry, dict) else [entry])
    ]


def stamp(env_files: list[Path]) -> dict[str, Any]:
    """What a job that runs in these envs is computing with. The last lies in the checkout."""
    run = describe_run(revision(env_files[-1].parents[1]), env_files)
    return {key: run[key] for key in ("commit", "dirty", "platform", "envs")}


def describe_run(known: dict[str, Any], env_files: list[Path]) -> dict[str, Any]:
    """The contents of provenance.json; `known` is what only the calling workflow can tell."""
    return {
        "format_version": 1,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        **known,
        "platform": f"{platform.system()} {platform.machine()}",
        "envs": {path.stem: _pins(path) for path in env_files},
    }
