"""The page that says what the record holds and what it was computed with."""

from collections import defaultdict
from collections.abc import Iterator

from dipstick.papers.nombo_charest.report import labels
from dipstick.render import page
from dipstick.render.numbers import significant, span
from dipstick.runs.record.index import Record, cells
from dipstick.synthesizers.image_gans import IMAGE_GANS
from dipstick.synthesizers.registry import METHODS


def _inference(record: Record) -> Iterator[page.Row]:
    groups = defaultdict(list)
    for entry in record.blocks:
        groups[entry.has_rows, entry.block.synthesizer].append(entry)
    for has_rows in True, False:
        for name in (name for name in METHODS if (has_rows, name) in groups):
            entries = groups[has_rows, name]
            held = {cell for entry in entries for cell in cells(entry.block)}
            yield [
                labels.synthesizer(name) + ("" if has_rows else ", added experiments"),
                ", ".join(sorted({entry.block.settings.get("device", "cpu") for entry in entries})),
                str(len(held)),
                span([len(record.replications(cell)) for cell in held]),
                significant(sum(entry.seconds for entry in entries) / 3600, 2),
            ]


def _disparity(record: Record) -> Iterator[page.Row]:
    for name, method in IMAGE_GANS.items():
        if fits := [fit for fit in record.fits.values() if fit.settings["model"] == name]:
            held = [fit.settings["name"].rpartition("/")[0] for fit in fits]
            yield [
                method.label,
                ", ".join(sorted({fit.scores["device"] for fit in fits})),
                str(len(set(held))),
                span([held.count(cell) for cell in held]),
                significant(sum(fit.scores.get("seconds", 0) for fit in fits) / 3600, 2),
            ]


def describe(record: Record) -> str:
    header = ["Method", "Device", "Cells", "Replications or models", "Hours of training"]
    runs = [entry.run for entry in record.blocks] + [fit.run for fit in record.fits.values()]
    software = {
        (
            (run["commit"] or "no checkout")[:12] + (", edited" if run["dirty"] else ""),
            run["platform"],
            f"{env}: {', '.join(pins)}",
        )
        for run in runs
        for env, pins in run["envs"].items()
    }
    return page.page(
        "The record",
        page.paragraph(
            "This report was drawn from recorded results, and nothing was trained to make it. "
            "A cell is one simulation or setting at one ε. The record holds no synthetic rows, so "
            "the sheets of generated images are left out."
        ),
        page.table(header, [*_inference(record), *_disparity(record)], labels=2),
        page.folded(
            "What it was computed with",
            page.table(["Commit", "Platform", "Env"], sorted(software), labels=3),
        ),
    )
