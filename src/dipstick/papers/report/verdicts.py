"""The words of every verdict, and the tone that a table gives each."""

from dipstick.render.page import Entry, Tone

# A published cell. The paper's own unit of repetition is named when it is undecided.
AGREES, DIFFERS, NOT_RUN, OTHER_DATA = "agrees", "differs", "not run", "other data"
FEW_REPLICATIONS, FEW_MODELS = "too few replications", "not enough models"
# A conclusion, or one of its tests.
REPRODUCED, EXPLAINED, NOT_REPRODUCED = "reproduced", "explained", "not reproduced"
UNDECIDED = "not enough replications"
# The coverage of a synthesizer or of a control, and an estimated variance.
COVERS, UNDERCOVERS, FAILS = "covers", "undercovers", "fails"
UNDERSTATED, OVERSTATED = "understated", "overstated"
MET, MISSED = "met", "missed"

TONES: dict[str, Tone] = {
    **dict.fromkeys([AGREES, REPRODUCED, COVERS, MET], "good"),
    **dict.fromkeys([DIFFERS, NOT_REPRODUCED, UNDERCOVERS, FAILS, MISSED], "bad"),
    EXPLAINED: "warn",
}
SIGNS = {AGREES: " ✓", DIFFERS: " ✗", FEW_REPLICATIONS: " ?", FEW_MODELS: " ?"}
KEY = (
    "“paper” gives the published value, with ✓ if ours agrees, ✗ if it differs and ? if there are "
    "too few runs to tell."
)


def shown(verdict: str) -> Entry:
    return Entry(verdict, tone=TONES.get(verdict, "muted"))


def beside(ours: Entry, published: str, verdict: str, hint: str = "") -> Entry:
    """Our entry, with the published value and the verdict beneath it."""
    detail = f"{ours.detail}\npaper {published}{SIGNS.get(verdict, '')}".strip()
    return Entry(ours.text, detail, TONES.get(verdict, ours.tone), hint or ours.hint)
