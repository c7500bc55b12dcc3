"""The README.md that tells a release's recipient what it is, and how to analyse it."""

import json
import re
import shlex
from typing import Any

from dipstick.releases.manifest import DECLARED_COUNT, PERSON_UNIT, UNIT, Manifest
from dipstick.releases.support import MOSTLY_NOISE, SEEDED
from dipstick.render.page import TEMPLATES
from dipstick.render.text import printable

NAME = r"[A-Za-z][A-Za-z0-9_]*"
CALL = r"\b(?:log|sqrt|I)\("
PLAIN_OPTIONS = {"formula", "family", "robust", "name", "exponentiate", "cluster"}
R_FAMILIES = ("gaussian", "binomial", "poisson")


def _example(manifest: Manifest) -> dict[str, Any]:
    """The first declared analysis that is plain enough, or else a column's mean.

    Recipients will run it, so it holds only plain names and arithmetic that R reads alike.
    """
    details = manifest.details
    fields = {
        name: field
        for name, field in manifest.fields.items()
        if "date" not in field.type and name not in details.maybe_empty
        if name != details.identifier
    }
    candidates = [d.analysis for d in details.declared if not (d.obstacle or d.unanswered)]
    for name, field in fields.items():
        if not field.categorical or len(field.levels) == 2:
            family = "binomial" if field.categorical or field.type == "boolean" else "gaussian"
            candidates.append({"formula": f"{name} ~ 1", "family": family})
    for analysis in candidates:
        formula, family = analysis["formula"], analysis.get("family", "")
        rest = re.sub(CALL, "(", formula)
        columns = re.findall(NAME, rest)
        if (
            family in R_FAMILIES
            and analysis.keys() <= PLAIN_OPTIONS
            and re.fullmatch(r"[A-Za-z0-9_ ~+:*()]+", rest)
            and not re.search(r"\w *\(", rest)
            and fields.keys() >= set(columns)
        ):
            return {"formula": formula, "family": family, "columns": dict.fromkeys(columns)}
    return {"formula": "outcome ~ predictor", "family": "gaussian", "columns": ()}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """The steward's text as a code span, inside which Markdown and HTML mean nothing."""
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _block(text: str, language: str) -> str:
    fence = _fence(text, 3)
    return "\n".join([fence + language, *map(printable, text.rstrip().split("\n")), fence, ""])


def readme(manifest: Manifest) -> str:
    markdown, details = TEMPLATES.overlay(autoescape=False), manifest.details
    markdown.filters = markdown.filters | {
        "code": _code,
        "codes": lambda texts: ", ".join(_code(str(text)) for text in texts),
        "block": _block,
        "json": _json,
        # Backticks let a column be called `in` or `function`.
        "in_r": lambda formula: re.sub(rf"\b{NAME}\b(?!\()", r"`\g<0>`", formula),
        "options": lambda analysis: _json({k: v for k, v in analysis.items() if k != "formula"}),
    }
    numbers = (name for name, f in manifest.fields.items() if f.type in ("number", "integer"))
    numbers = (name for name in numbers if name != details.identifier)
    text = markdown.get_template("releases/templates/README.md").render(
        manifest=manifest,
        accepted=[f"--accept {shlex.quote(name)}" for name in details.accepted],
        example=_example(manifest),
        number=next((name for name in numbers if re.fullmatch(NAME, name)), "outcome"),
        SEEDED=SEEDED,
        MOSTLY_NOISE=MOSTLY_NOISE,
        UNIT=UNIT,
        PERSON_UNIT=PERSON_UNIT,
        DECLARED_COUNT=DECLARED_COUNT,
    )
    return text + "\n"
