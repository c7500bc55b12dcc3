"""The committed results, from which reviewers redraw both studies. See docs/record.md.

A record is a folder of parts, one for each merge. Parts never change and are named by their
contents, so those from different machines meet in git without conflict. This is the index of what
they hold, and with which settings. Snakemake reads it, so it needs neither NumPy nor pandas.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from dipstick.runs.blocks import Block, Cell
from dipstick.runs.config import Study
from dipstick.runs.methods import METHODS
from dipstick.runs.provenance import commit_of
from dipstick.runs.schedule import Work, inference_work

FORMAT_VERSION = 1
FOLDER = Path("results/record/parts")

Settings = dict[str, Any]


def block_settings(block: Block) -> Settings:
    """What decides the distribution of a block's cells. The device, size and battery do not.

    Nor, as for the built-in methods, does the text of a function: verifying checks that.
    """
    settings = json.loads(block.to_json())
    settings["settings"].pop("device", None)
    ignored = ("epsilons", "first", "size", "function", "code", "battery")
    return {key: settings[key] for key in settings if key not in ignored}


def differences(made: Settings, wanted: Settings) -> str:
    """In words; empty if there are none."""
    pairs = ((key, made.get(key), wanted.get(key)) for key in made | wanted)
    return ", ".join(
        differences(old, new)
        if isinstance(old, dict) and isinstance(new, dict)
        else f"{key} = {old} instead of {new}"
        for key, old, new in pairs
        if old != new
    )


def first_blocks(study: Study) -> dict[Cell, Block]:
    """The first block of each cell that the study asks for."""
    blocks = (block for block, _ in inference_work(study, set()) if block.first == 0)
    return {cell: block for block in blocks for cell in block.cells}


def recorded_rules(studies: Sequence[Study]) -> dict[str, str]:
    return {arm: rule for study in studies[::-1] for arm, rule in study.inference.rules().items()}


@dataclass(frozen=True)
class RecordedBlock:
    block: Block
    seconds: float
    run: Mapping[str, Any]
    """The commit, platform and pinned packages that it was computed with."""
    part: Path
    position: int
    """Its number in the part, which its rows carry in their column `block`."""

    @property
    def version(self) -> tuple[str, int]:
        return self.block.synthesizer, self.block.revision

    @cached_property
    def settings(self) -> Settings:
        return block_settings(self.block)

    @property
    def has_rows(self) -> bool:
        """The added experiments, which are all variants, are kept as summaries alone."""
        return self.block.variant == "default"


@dataclass(frozen=True)
class RecordedFit:
    settings: Settings
    scores: dict[str, Any]
    run: Mapping[str, Any]

    @property
    def version(self) -> tuple[str, int]:
        return self.settings["model"], self.settings.get("revision", 1)

    @property
    def key(self) -> str:
        """Under which a part keeps its sheet of images."""
        return f"{self.settings['name']} {self.version[1]}"

    @property
    def outcome(self) -> dict[str, Any]:
        return self.scores | {"commit": commit_of(self.run)}


class Record:
    def __init__(self, source: Path | Iterable[Path] = FOLDER) -> None:
        """The parts in a folder, or only those named, whatever has been merged since.

        Of each method, only the latest revision counts. Where parts overlap, the earliest does.
        """
        self.parts = sorted(source.glob("[!.]*.json") if isinstance(source, Path) else source)
        self.sheets: set[str] = set()
        self.real: dict[str, dict[str, Any]] = {}
        self.data: dict[str, Any] = {}
        blocks, fits = list[RecordedBlock](), list[RecordedFit]()
        for path in self.parts:
            part = json.loads(path.read_bytes())
            if part["format_version"] > FORMAT_VERSION:
                raise ValueError(f"{path} was written by a newer dipstick; upgrade to read it")
            runs = part["runs"]
            for at, entry in enumerate(part["blocks"]):
                block = Block.from_json(json.dumps(entry["block"]))
                blocks.append(RecordedBlock(block, entry["seconds"], runs[entry["run"]], path, at))
            fits += [RecordedFit(f["settings"], f["scores"], runs[f["run"]]) for f in part["fits"]]
            self.sheets.update(part.get("sheets", ()))
            self.real, self.data = part["real"] | self.real, self.data or part["data"]
        self.revisions = dict(sorted([b.version for b in blocks] + [f.version for f in fits]))
        latest = self.revisions.items()
        self.blocks = [entry for entry in blocks if entry.version in latest]
        self.fits = {fit.settings["name"]: fit for fit in fits[::-1] if fit.version in latest}

    @classmethod
    def used_by(cls, study: Study) -> "Record":
        return cls(FOLDER if study.record.use else [])

    @classmethod
    def to_draw(cls, study: Study, *others: Study) -> "Record":
        record = cls()
        record.check(study, *others)
        if not any(entry.has_rows for entry in record.blocks) or not record.fits_of(study):
            raise ValueError(
                f"{FOLDER} lacks the results of one study or both. It comes with a git clone of "
                "dipstick; `make record` adds to it."
            )
        return record

    def outdated(self, method: str) -> bool:
        """Whether the method has been revised since its results were recorded."""
        return method in METHODS and self.revisions.get(method, 1) < METHODS[method].revision

    @cached_property
    def _by_cell(self) -> dict[Cell, list[RecordedBlock]]:
        found = defaultdict(list)
        for entry in self.blocks:
            for cell in entry.block.cells:
                found[cell].append(entry)
        return dict(found)

    def replications(self, cell: Cell, battery: str = "") -> set[int]:
        """Those that the method, as it is now, need not compute again, to have this battery."""
        entries = [] if self.outdated(cell.synthesizer) else self._by_cell.get(cell, [])
        blocks = (entry.block for entry in entries if battery in ("", entry.block.battery))
        return {r for block in blocks for r in block.replications}

    def held(self, block: Block) -> int:
        """How many leading replications all the block's cells have, with its settings."""
        entries = [entry for cell in block.cells for entry in self._by_cell.get(cell, ())]
        if not entries or not entries[0].has_rows:
            return 0
        settings = block_settings(block)
        if any(entry.settings != settings for entry in entries):
            return 0
        common = set.intersection(*map(self.replications, block.cells))
        return next(replication for replication in count() if replication not in common)

    def split(self, work: Work) -> tuple[Work, Work]:
        """The blocks that the record holds, and those still to compute."""
        held = {block.stem: self.held(block) for block, _ in work if block.first == 0}
        sides: tuple[Work, Work] = [], []
        for block, wanted in work:
            sides[held[block.stem] < min(block.first + block.size, wanted)].append((block, wanted))
        return sides

    def fits_of(self, study: Study) -> dict[str, RecordedFit]:
        """The study's single models that the record holds with the same settings.

        Those of an earlier revision serve until the record has a later one.
        """
        return {
            name: self.fits[name]
            for name, settings in study.fit_settings().items()
            if name in self.fits
            and self.fits[name].settings | {"revision": 1} == settings | {"revision": 1}
        }

    def conflicts(self, study: Study) -> list[str]:
        """Each way in which recorded results differ from what the study asks of the same cells."""
        found, fits = [], study.fit_settings()
        for cell, block in first_blocks(study).items():
            wanted = block_settings(block)
            for entry in self._by_cell.get(cell, ()):
                found.append((cell.synthesizer, differences(entry.settings, wanted)))
        for name in fits.keys() & self.fits.keys():
            made = self.fits[name].settings
            found.append((made["model"], differences(made, fits[name])))
        found = [(method, how) for method, how in found if how and not self.outdated(method)]
        return sorted({f"{method} was made with {how}" for method, how in found})

    def check(self, *studies: Study) -> None:
        """Refuse a record that does not have the settings of the presets that it is kept for."""
        for study in studies:
            if conflicts := self.conflicts(study):
                raise ValueError(
                    f"The record does not have the settings of the preset `{study.preset}`: "
                    f"{conflicts[0]}. Restore the settings, or move the parts that differ out of "
                    f"{FOLDER}."
                )
