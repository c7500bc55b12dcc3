"""Adding what a run has finished to the record, as one new part."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.files import atomic, write_text
from dipstick.papers.ganev import storage
from dipstick.render.numbers import count
from dipstick.runs.blocks import Block
from dipstick.runs.combination import COLUMNS, ROW, combine_copies, count_outcomes
from dipstick.runs.config import Study
from dipstick.runs.record.index import (
    FORMAT_VERSION,
    Cell,
    Record,
    block_settings,
    cell_settings,
    cells,
    differences,
    fit_settings,
)
from dipstick.runs.schedule import finished_blocks
from dipstick.runs.summary import summarise_replications

MOST_BYTES = 25e6
# The copies themselves are float32, so these lose next to nothing.
ROUNDED = ["q_obs", "u_obs", "qbar", "ubar", "b"]
FOREIGN = "the preset `record` has no such cell"
MNIST_CLASSES = 10


@dataclass
class Part:
    runs: list[dict[str, Any]] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    fits: list[dict[str, Any]] = field(default_factory=list)
    real: dict[str, dict[str, Any]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)

    def number(self, run: dict[str, Any]) -> int:
        if run not in self.runs:
            self.runs.append(run)
        return self.runs.index(run)


def merge(source: Path, study: Study, folder: Path) -> str:
    """Add the new results in `source` that have the settings of `study`, and say what was done."""
    if not any((source / name).is_dir() for name in ("blocks", "disparity/fits")):
        raise ValueError(f"{source} holds no finished blocks or fits. Name a preset that has run.")
    record, part, refused = Record(folder), Part(), Counter[str]()
    record.check(study)
    tables = _take_blocks(list(_new_blocks(source / "blocks", study, record, refused)), part)
    _take_fits(source / "disparity", study, record, part, refused)
    if part.blocks or part.fits:
        _write(part, tables, folder)
    left_out = [f"Left out {number:,}: {reason}." for reason, number in sorted(refused.items())]
    added = f"Added {count(len(part.blocks), 'block')} and {count(len(part.fits), 'fit')}."
    return "\n".join([added, *left_out])


def _new_blocks(
    folder: Path, study: Study, record: Record, refused: Counter[str]
) -> Iterator[tuple[Block, pd.DataFrame]]:
    wanted, experiments = cell_settings(study), defaultdict(list)
    for name in sorted(finished_blocks(folder)):
        copies = pd.read_parquet(folder / f"{name}.parquet")
        block = Block.from_json(copies.attrs["block"])
        if any(cell not in wanted for cell in cells(block)):
            refused[FOREIGN] += 1
        elif how := differences(block_settings(block), wanted[cells(block)[0]]):
            refused[f"{block.synthesizer} was made with {how}"] += 1
        elif block.variant != "default":
            experiments[block.stem].append((block, copies))
        elif any(set(block.replications) - record.replications(cell) for cell in cells(block)):
            yield block, copies
    # Summaries cannot be added up, so an experiment's cell comes whole, if it has grown.
    for found in experiments.values():
        size = len({replication for block, _ in found for replication in block.replications})
        if any(size > len(record.replications(cell)) for cell in cells(found[0][0])):
            yield from found


def _take_blocks(found: list[tuple[Block, pd.DataFrame]], part: Part) -> dict[str, pd.DataFrame]:
    if not found:
        return {}
    frames = []
    for position, (block, copies) in enumerate(found):
        run, copies.attrs = part.number(copies.attrs["run"]), {}
        seconds = round(copies.seconds.sum(), 2)
        part.blocks.append({"block": asdict(block), "seconds": seconds, "run": run})
        frames.append(
            combine_copies(copies)[[*COLUMNS, "device", "seconds"]].assign(block=position)
        )
    rows = pd.concat(frames, ignore_index=True)
    main, experiments = rows[rows.variant == "default"], rows[rows.variant != "default"]
    experiments = experiments.drop_duplicates(ROW)
    # Side by side, the cells that share an original compress its q_obs and u_obs away.
    main = main.sort_values(["simulation", "estimand", "replication", *Cell._fields[1:]])
    return {
        "replications": main.astype(dict.fromkeys(ROUNDED, np.float32)),
        "summary": summarise_replications(experiments),
        "cells": count_outcomes(experiments) if len(experiments) else experiments,
    }


def _plain(scores: dict[str, Any]) -> dict[str, Any]:
    """As JSON holds them, and without the examples, which are rows of images."""
    dropped = ("examples", "origin")
    return {key: np.asarray(value).tolist() for key, value in scores.items() if key not in dropped}


def _take_fits(
    folder: Path, study: Study, record: Record, part: Part, refused: Counter[str]
) -> None:
    fits = study.disparity.fits()
    for path in sorted(folder.glob("fits/*/*/*/[!.]*.npz")):
        scores = storage.load(path)
        origin = json.loads(scores["origin"])
        data, name, setting = origin["data"], origin["fit"]["name"], origin["fit"]["setting"]
        made = origin["fit"] | {
            "images": "mnist" if data["name"] == "MNIST" else data["name"],
            "class_cap": data["train_rows"] // MNIST_CLASSES,
            "focus": data["classes"][data["focus"]],
            "seed": origin["seed"],
        }
        real_file = folder / "real" / f"{setting}.npz"
        real = storage.load(real_file) if real_file.exists() else {"origin": "null"}
        if name not in fits:
            refused[FOREIGN] += 1
        elif how := differences(made, fit_settings(fits[name], study)):
            refused[f"{made['model']} was made with {how}"] += 1
        elif json.loads(real["origin"]) != {"seed": study.seed, "data": data}:
            refused[f"the real images of {setting} have not been scored yet"] += 1
        elif name not in record.fits:
            run = part.number(origin["run"])
            part.fits.append({"settings": made, "scores": _plain(scores), "run": run})
            part.real[setting], part.data = _plain(real), data


def _write(part: Part, tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """The index goes last, so a part that was cut short is never read."""
    index = json.dumps({"format_version": FORMAT_VERSION} | asdict(part))
    stem = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{hashlib.sha256(index.encode()).hexdigest()[:8]}"
    files = {
        folder / f"{stem}.{name}.parquet": table.to_parquet(
            index=False,
            compression="zstd",
            compression_level=15,
            use_dictionary=[column for column in table if column not in ROUNDED],
            use_byte_stream_split=[column for column in table if column in ROUNDED],
        )
        for name, table in tables.items()
        if len(table)
    }
    size = len(index) + sum(map(len, files.values()))
    size += sum(path.stat().st_size for path in folder.glob("*"))
    if size > MOST_BYTES:
        raise ValueError(
            f"The record would grow to {size / 1e6:.1f} MB, past its limit of "
            f"{MOST_BYTES / 1e6:g}. Merge a run with fewer replications."
        )
    for path, content in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)
    write_text(folder / f"{stem}.json", index + "\n")
