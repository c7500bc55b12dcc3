"""Adding what a run has finished to the record, as one new part."""

import hashlib
import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.experiment.replications import OF_WEIGHTED
from dipstick.files import atomic, write_text
from dipstick.render.numbers import count
from dipstick.runs import summary
from dipstick.runs.blocks import CELL, Block
from dipstick.runs.config import Study
from dipstick.runs.record import (
    FORMAT_VERSION,
    Record,
    RecordedFit,
    block_settings,
    differences,
    first_blocks,
    recorded_rules,
)
from dipstick.runs.schedule import finished_blocks

MOST_BYTES = 25e6
KEPT = [*summary.COLUMNS, "device", "seconds", *summary.NOTES, *summary.SURVEY, *OF_WEIGHTED]
# The copies themselves are float32, so these lose next to nothing.
ROUNDED = ["q_obs", "u_obs", "qbar", "ubar", "b", "q_weighted", "u_weighted"]
FOREIGN = "neither the preset `record` nor one of its `record.presets` has such a cell"


class Scored(NamedTuple):
    """A single model that a run has finished."""

    fit: RecordedFit
    data: dict[str, Any]
    """What it was trained on."""
    real: dict[str, Any] | None
    """The scores of the real data in its setting, if the run has those."""
    sheet: np.ndarray | None = None
    """A few of its images, if they are to be kept."""


@dataclass
class NewPart:
    runs: list[dict[str, Any]] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    fits: list[dict[str, Any]] = field(default_factory=list)
    real: dict[str, dict[str, Any]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    sheets: dict[str, np.ndarray] = field(default_factory=dict)

    def number(self, run: dict[str, Any]) -> int:
        if run not in self.runs:
            self.runs.append(run)
        return self.runs.index(run)


def merge(source: Path, studies: Sequence[Study], folder: Path, fits: Iterable[Scored] = ()) -> str:
    """Add the new results in `source` that have the settings of `studies`, and say what was done.

    The first study is the preset `record`, and decides where several have one cell.
    """
    record, part, refused, fits = Record(folder), NewPart(), Counter[str](), list(fits)
    if not (source / "blocks").is_dir() and not fits:
        raise ValueError(f"{source} holds no finished blocks or fits. Name a preset that has run.")
    record.check(*studies)
    found = list(_new_blocks(source / "blocks", studies, record, refused))
    tables = _take_blocks(found, recorded_rules(studies), part)
    _take_fits(fits, studies[0], record, part, refused)
    if part.blocks or part.fits or part.sheets:
        _write(part, tables, folder)
    left_out = [f"Left out {number:,}: {reason}." for reason, number in sorted(refused.items())]
    added = f"Added {count(len(part.blocks), 'block')} and {count(len(part.fits), 'fit')}."
    return "\n".join([added, *left_out])


def _new_blocks(
    folder: Path, studies: Sequence[Study], record: Record, refused: Counter[str]
) -> Iterator[tuple[Block, pd.DataFrame]]:
    wanted = {cell: block for study in studies[::-1] for cell, block in first_blocks(study).items()}
    experiments = defaultdict(list)
    for name in sorted(finished_blocks(folder)):
        copies = pd.read_parquet(folder / f"{name}.parquet")
        block = Block.from_json(copies.attrs["block"])
        if any(cell not in wanted for cell in block.cells):
            refused[FOREIGN] += 1
        elif how := differences(block_settings(block), block_settings(wanted[block.cells[0]])):
            refused[f"{block.synthesizer} was made with {how}"] += 1
        elif block.code != wanted[block.cells[0]].code:
            refused[f"the function of {block.synthesizer} has been edited since"] += 1
        elif block.variant != "default":
            experiments[block.stem].append((block, copies))
        elif any(
            set(block.replications) - record.replications(c, block.battery) for c in block.cells
        ):
            yield block, copies
    # Summaries cannot be added up, so an experiment's cell comes whole, if it has grown.
    for found in experiments.values():
        size = len({replication for block, _ in found for replication in block.replications})
        if any(size > len(record.replications(cell)) for cell in found[0][0].cells):
            yield from found


def _take_blocks(
    found: list[tuple[Block, pd.DataFrame]], rules: summary.Rules, part: NewPart
) -> dict[str, pd.DataFrame]:
    if not found:
        return {}
    frames = []
    for position, (block, copies) in enumerate(found):
        run, copies.attrs = part.number(copies.attrs["run"]), {}
        seconds = round(copies.seconds.sum(), 2)
        part.blocks.append({"block": block.to_dict(), "seconds": seconds, "run": run})
        frames.append(summary.combine_block(copies).filter(KEPT).assign(block=position))
    rows = summary.join(frames)
    main, experiments = rows[rows.variant == "default"], rows[rows.variant != "default"]
    experiments = experiments.drop_duplicates(summary.ROW)
    # Side by side, the cells that share an original compress its q_obs and u_obs away.
    main = main.sort_values(["simulation", "estimand", "replication", *CELL[1:]])
    return {
        "replications": main.astype(dict.fromkeys(main.filter(ROUNDED), np.float32)),
        "summary": summary.summarise_replications(experiments, rules),
        "cells": summary.count_outcomes(experiments) if len(experiments) else experiments,
    }


def _take_fits(
    fits: Iterable[Scored], study: Study, record: Record, part: NewPart, refused: Counter[str]
) -> None:
    wanted = study.fit_settings()
    for fit, data, real, sheet in fits:
        made = fit.settings
        if made["name"] not in wanted:
            refused[FOREIGN] += 1
        elif how := differences(made, wanted[made["name"]]):
            refused[f"{made['model']} was made with {how}"] += 1
        elif real is None:
            refused[f"the real data of {made['setting']} have not been scored yet"] += 1
        else:
            if sheet is not None and fit.key not in record.sheets:
                part.sheets[fit.key] = sheet
            if made["name"] not in record.fits or record.outdated(made["model"]):
                run = part.number(dict(fit.run))
                part.fits.append({"settings": made, "scores": fit.scores, "run": run})
                part.real[made["setting"]], part.data = real, data


def _write(part: NewPart, tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """The index goes last, so a part that was cut short is never read."""
    index = json.dumps({"format_version": FORMAT_VERSION} | vars(part) | {"sheets": [*part.sheets]})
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
    if part.sheets:
        np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **part.sheets)
        files[folder / f"{stem}.sheets.npz"] = packed.getvalue()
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
