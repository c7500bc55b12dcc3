"""How a fit fails."""

from collections.abc import Iterable

SHOWN = 6


class FitError(ValueError):
    """This table gives the model no finite, unique estimates."""


def listed(names: Iterable[object]) -> str:
    texts = list(map(str, names))
    return ", ".join(texts[:SHOWN]) + (" and others" if texts[SHOWN:] else "")
