"""Turning the record back into the result files that a run would have written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from dipstick.runs.blocks import CELL
from dipstick.runs.provenance import commit_of
from dipstick.runs.record import Record, RecordedBlock
from dipstick.runs.schedule import Work
from dipstick.runs.summary import Rules, join, write_results


def part_table(part: Path, name: str) -> pd.DataFrame:
    table = pd.read_parquet(part.with_suffix(f".{name}.parquet"))
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float))


def _parts(entries: Iterable[RecordedBlock]) -> list[Path]:
    return sorted({entry.part for entry in entries})


def replications(record: Record) -> pd.DataFrame:
    """Every recorded replication, once: from its earliest block, or its earliest with a battery."""
    entries, tables = [entry for entry in record.blocks if entry.has_rows], []
    entries.sort(key=lambda entry: not entry.block.battery)
    for part in _parts(entries):
        own = [(e.position, commit_of(e.run), n) for n, e in enumerate(entries) if e.part == part]
        current = pd.DataFrame(own, columns=["block", "commit", "order"])
        tables.append(part_table(part, "replications").merge(current))
    rows = join(tables)
    rows = rows[rows.order == rows.groupby([*CELL, "replication"]).order.transform("min")]
    return rows.sort_values([*CELL, "replication"], ignore_index=True)


def replications_of(record: Record, held: Work) -> pd.DataFrame:
    """The recorded replications that stand in for these blocks."""
    spans = [(*cell, min(b.first + b.size, wanted)) for b, wanted in held for cell in b.cells]
    ends = pd.DataFrame(spans, columns=[*CELL, "end"]).groupby(CELL).end.max()
    rows = replications(record).join(ends, on=CELL, how="inner")
    return rows[rows.replication < rows.end]


def _experiments(record: Record) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """The counts and summaries of the added experiments, from each cell's largest run."""
    parts = _parts(entry for entry in record.blocks if not entry.has_rows)
    if not parts:
        return [], []
    counts, summaries = (
        pd.concat([part_table(part, name).assign(part=part) for part in parts], ignore_index=True)
        for name in ("cells", "summary")
    )
    commits = defaultdict(set)
    for entry in record.blocks:
        for cell in entry.block.cells:
            commits[*cell, entry.part].add(commit_of(entry.run))
    keys = counts[[*CELL, "part"]].itertuples(index=False, name=None)
    counts["commit"] = ["; ".join(sorted(commits[key])) for key in keys]
    counts = counts[counts.commit != ""]  # The others are of an earlier revision.
    largest = (counts.ok + counts.skipped + counts.failed).groupby([counts[k] for k in CELL])
    counts = counts.loc[sorted(largest.idxmax())]
    summaries = summaries.merge(counts[[*CELL, "part"]])
    return [counts.drop(columns="part")], [summaries.drop(columns="part")]


def unpack_inference(record: Record, folder: Path, rules: Rules | None = None) -> None:
    """The leaderboard scores the battery as a whole. Term by term, it would swamp the summary."""
    write_results(replications(record), rules, folder, *_experiments(record), ["battery"])
