"""What a run's names stand for: whose each synthesizer is and what it promises, and each table."""

from pathlib import Path
from typing import Any

import yaml

from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report.results import Results
from dipstick.runs.methods import METHODS

KNOWN = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
YOURS = {
    "origin": "yours",
    "what": "A function from outside dipstick.",
    "private": "unknown",
    "guarantee": "None that dipstick can vouch for.",
}


def synthesizer(name: str, results: Results) -> dict[str, Any]:
    """A user's function is not vouched for, even if it takes the name of a peer."""
    known = KNOWN["synthesizers"].get(name)
    if method := METHODS.get(name):
        facts = {"guarantee": method.guarantee, "composition": method.composition}
        return known | facts | {"private": "yes" if method.private else "no"}
    entry = results.config["inference"]["synthesizers"].get(name) or {}
    recorded = not entry and results.config["preset"] in ("record", "leaderboard")
    if known and (recorded or "dipstick/replicas/peers/" in entry.get("function", "")):
        return known
    return YOURS | {"composition": entry.get("composition") or "basic"}


def table(name: str, results: Results) -> str:
    """Empty for a user's own table."""
    if (scenario := results.config["inference"]["scenarios"].get(name)) is not None:
        path = Path(scenario.get("table", ""))
        name = path.stem if path.parent.match("results/tables") else ""
    simulated = KNOWN["simulations"].get(name.rstrip("_0123456789"), "")
    return SOURCES[name].credit if name in SOURCES else simulated
