"""Turning the record back into the result files that a run would have written."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from dipstick.papers.ganev.images import Facts
from dipstick.papers.ganev.summary import summarise
from dipstick.runs.combination import COLUMNS, ROW, count_outcomes
from dipstick.runs.config import Study
from dipstick.runs.record.index import Cell, Record, RecordedBlock, cells
from dipstick.runs.schedule import Work
from dipstick.runs.storage import write_table
from dipstick.runs.summary import summarise_replications

CELL = list(Cell._fields)


def _table(part: Path, name: str) -> pd.DataFrame:
    table = pd.read_parquet(part.with_suffix(f".{name}.parquet"))
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float))


def _parts(entries: Iterable[RecordedBlock]) -> list[Path]:
    return sorted({entry.part for entry in entries})


def block_rows(entry: RecordedBlock) -> pd.DataFrame:
    rows = _table(entry.part, "replications")
    return rows[rows.block == entry.position]


def replications(record: Record) -> pd.DataFrame:
    """Every recorded replication, once."""
    parts = _parts(entry for entry in record.blocks if entry.has_rows)
    rows = pd.concat([_table(part, "replications") for part in parts], ignore_index=True)
    return rows.drop_duplicates(ROW).sort_values([*CELL, "replication"], ignore_index=True)


def replications_of(record: Record, held: Work) -> pd.DataFrame:
    """The recorded replications that stand in for these blocks."""
    spans = [
        (*cell, block.first, min(block.first + block.size, wanted))
        for block, wanted in held
        for cell in cells(block)
    ]
    ends = pd.DataFrame(spans, columns=[*CELL, "first", "end"]).groupby(CELL).end.max()
    rows = replications(record).join(ends, on=CELL, how="inner")
    return rows[rows.replication < rows.end]


def _experiments(record: Record) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """The counts and summaries of the added experiments, from each cell's largest run."""
    parts = _parts(entry for entry in record.blocks if not entry.has_rows)
    if not parts:
        return [], []
    counts, summaries = (
        pd.concat([_table(part, name).assign(part=part) for part in parts], ignore_index=True)
        for name in ("cells", "summary")
    )
    largest = (counts.ok + counts.skipped + counts.failed).groupby([counts[k] for k in CELL])
    counts = counts.loc[sorted(largest.idxmax())]
    summaries = summaries.merge(counts[[*CELL, "part"]])
    return [counts.drop(columns="part")], [summaries.drop(columns="part")]


def unpack_inference(record: Record, folder: Path) -> None:
    rows, (counts, summaries) = replications(record), _experiments(record)
    write_table(rows[COLUMNS], folder / "replications.parquet")
    write_table(pd.concat([count_outcomes(rows), *counts]), folder / "cells.csv")
    write_table(pd.concat([summarise_replications(rows), *summaries]), folder / "summary.csv")


def unpack_disparity(record: Record, study: Study, folder: Path) -> None:
    """The study is narrowed to the settings and budgets that the record has reached."""
    fits, config = record.fits_of(study), study.disparity
    reached = {
        f"{key}s": [
            value
            for value in getattr(config, f"{key}s")
            if any(fit.settings[key] == value for fit in fits.values())
        ]
        for key in ("setting", "epsilon")
    }
    scores = {name: fit.scores for name, fit in fits.items()}
    summarise(config.model_copy(update=reached), Facts(**record.data), record.real, scores, folder)
