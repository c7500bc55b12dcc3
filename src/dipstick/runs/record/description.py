"""The page that says what the record was computed with."""

from dipstick.render import page
from dipstick.runs.provenance import commit_of
from dipstick.runs.record.index import Record


def describe(record: Record) -> str:
    runs = [entry.run for entry in record.blocks] + [fit.run for fit in record.fits.values()]
    software = {
        (commit_of(run) or "no checkout", run["platform"], f"{env}: {', '.join(pins)}")
        for run in runs
        for env, pins in run["envs"].items()
    }
    return page.page(
        "The record",
        page.paragraph(
            "This report was drawn from recorded results, and nothing was trained to make it. The "
            "record holds no synthetic rows, so the sheets of generated images are left out."
        ),
        page.folded(
            "What it was computed with (+ marks an edited checkout)",
            page.table(["Commit", "Platform", "Env"], sorted(software), labels=3),
        ),
    )
