"""A pooled result as text, HTML, LaTeX, CSV or JSON."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from itertools import chain, repeat
from math import inf, isfinite, isnan
from typing import Any

import pandas as pd

from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.rules import JointTest
from dipstick.render.text import inert_csv, latex_safe, printable, some

WIDTH = 100
ENOUGH_COPIES = 20  # for a joint test to hold its size in tests/pooling/test_joint.py
RULES = {
    "tp": (
        "T_p (Reiter 2003)",
        "T_p assumes that each copy got its own privacy noise, drawn independently of the others.",
    ),
    "ts": (
        "T_s (Raab, Nowok and Dibben 2016)",
        "T_s assumes copies drawn from a correct model fitted without noise, so privacy noise "
        "makes its intervals too narrow.",
    ),
    "ts_ppd": (
        "T_s(PPD) (Raab, Nowok and Dibben 2016)",
        "T_s(PPD) assumes posterior predictive copies from a correct model fitted without noise, "
        "so privacy noise makes its intervals too narrow.",
    ),
    "naive": (
        "naive (the mean variance within copies)",
        "The naive rule treats a copy as real data, so its intervals are too narrow.",
    ),
    "tf": (
        "T_f (Raghunathan, Reiter and Rubin 2003)",
        "T_f assumes that each copy came from its own draw of a posterior that allows for the "
        "privacy noise.",
    ),
}
SUPPORT_SENTENCES = {
    "declared": "This analysis was declared, so the copies were made to support it.",
    "general": "This analysis was not declared. It rests on the release's general features.",
    "unsupported": "This analysis is not supported, so its intervals may mislead.",
}
WEIGHTED_SUPPORT = {
    "declared": "This analysis was declared, so the release measured it directly.",
    "general": "This analysis was not declared, so its intervals allow for what was not measured.",
}
WEIGHTED_VARIANCE = (
    "The replicate weights carry the sampling error, the privacy noise and the release's own "
    "estimate of its bias."
)
BIAS = (
    "No rule can see a synthesizer's bias: if it weakens or drops a relationship in every copy, "
    "the interval is centred on the wrong value."
)


@dataclass(frozen=True)
class Report:
    table: pd.DataFrame
    synthesis_share: pd.Series
    per_copy: PerCopy
    warnings: Sequence[str]
    tests: Sequence[JointTest]
    layout: Sequence[Sequence[str]] = ()
    """A paper's table, with the groups side by side, which people see in place of `grid`."""

    @property
    def rule(self) -> str:
        return "replicates" if self.per_copy.spread else self.per_copy.settings.rule

    @property
    def ratio_name(self) -> str | None:
        return self.per_copy.ratio_name if self.per_copy.settings.exponentiate else None

    @property
    def copies(self) -> int:
        return 0 if self.per_copy.spread else len(self.per_copy.names)

    @property
    def basis(self) -> str:
        if spread := self.per_copy.spread:
            return f"The weighted table, with {spread.df + 1} replicate weights"
        copies = f"{self.copies} {'copies' if self.copies > 1 else 'copy'}"
        return f"{RULES[self.rule][0]}, on {copies}"

    @property
    def percent(self) -> str:
        return f"{100 * self.per_copy.settings.level:g}%"

    @property
    def support(self) -> str:
        """In a few words, which name the terms if they differ in it. Empty without a release."""
        kinds = self.table.groupby("support")["term"] if self.per_copy.supports else ()
        named = {str(kind): f"{kind} for {some(terms, 3)}" for kind, terms in kinds}
        return "; ".join(named.values() if len(named) > 1 else named)

    @property
    def reason(self) -> str:
        """Why terms are unsupported. Empty if none is."""
        return str(max(self.table.get("reason", [""])))

    @property
    def methods(self) -> str:
        """A sentence for a paper."""
        if spread := self.per_copy.spread:
            return (
                f"We analysed a weighted synthetic table, and formed {self.percent} confidence "
                f"intervals from its {spread.df + 1} replicate weights, with {spread.df} degrees "
                "of freedom."
            )
        count = self.copies
        copies = f"each of {count} synthetic copies" if count > 1 else "one synthetic copy"
        rows, original, sizes = self.per_copy.rows, self.per_copy.settings.n_original, ""
        if self.per_copy.size_ratio != 1 and self.rule != "naive":
            sizes = f", for copies of {rows:,.0f} rows and an original of {original:,}"
        if self.reason and self.table["lower"].isna().all():
            return f"We analysed {copies} and averaged the estimates, without intervals."
        return (
            f"We analysed {copies}, averaged the estimates, and formed {self.percent} confidence "
            f"intervals with the combining rule {RULES[self.rule][0]}{sizes}."
        )

    def heading(self) -> dict[str, str]:
        kind = self.per_copy.support_of()
        sentences = WEIGHTED_SUPPORT if self.per_copy.spread else SUPPORT_SENTENCES
        release = {"Support": self.support, "Release": sentences[kind]} if kind else {}
        if self.per_copy.spread:
            return {"Variance": self.basis, **self.per_copy.facts, **release}
        original = "taken to be the size of a copy"
        if (rows := self.per_copy.settings.n_original) is not None:
            original = f"{rows:,.0f} rows"
            if self.rule != "naive":
                original += f", so k/n = {self.per_copy.size_ratio:.4g}"
        return {"Rule": self.basis, **self.per_copy.facts, **release, "Original": original}

    def grid(self) -> list[list[str]]:
        """The table for people: a row of headings, then one row for each term."""
        error = "SE of log" if self.ratio_name else "std. error"
        limits = [f"lower {self.percent}", f"upper {self.percent}"]
        rows = [["term", self.ratio_name or "estimate", error, *limits, "df", "p", "synthesis"]]
        for row, share in zip(self.table.itertuples(), self.synthesis_share, strict=True):
            numbers = [number_text(x) for x in (row.estimate, row.std_error, row.lower, row.upper)]
            part = "-" if isnan(share) else f"{share:.0%}"
            rows.append([str(row.term), *numbers, _df(row.df), p_text(row.p_value), part])
        return rows

    def notes(self) -> list[str]:
        tabled = self.layout and len(self.tests) > 1
        notes = [] if tabled else [describe_test(test) for test in self.tests]
        several = any(test.df_numerator > 1 for test in self.tests)
        if several and self.rule == "tp" and self.copies < ENOUGH_COPIES:
            notes.append("With so few copies, a joint test rejects too often if noise is uneven.")
        if self.rule != "naive" and not self.layout and self.synthesis_share.notna().any():
            notes.append("The last column is the share of the variance that comes from synthesis.")
        if (self.table["df"] == self.per_copy.design_df)[self.table["df"] < inf].any():
            notes.append("The survey's design limits the degrees of freedom.")
        if self.ratio_name:
            notes.append("Intervals were formed on the log scale, and exponentiated afterwards.")
        notes.append(WEIGHTED_VARIANCE if self.per_copy.spread else f"{RULES[self.rule][1]} {BIAS}")
        notes.append(f"Methods: {self.methods}")
        return notes + [f"Warning: {warning}" for warning in self.warnings]


def describe_test(test: JointTest) -> str:
    df = f"{test.df_numerator:.3g}, {_df(test.df_denominator)}"
    p = p_text(test.p_value)
    verdict = f"p < {p[1:]}" if p.startswith("<") else f"p = {p}"
    if test.support == "unsupported" and isnan(test.p_value):
        verdict = "with no p-value, because it is unsupported"
    terms = ", ".join(test.terms)
    return f"Joint test of {terms}: F({df}) = {number_text(test.statistic)}, {verdict}."


def as_text(report: Report) -> str:
    heading = [
        textwrap.fill(
            printable(value), WIDTH, initial_indent=f"{key:11}", subsequent_indent=" " * 11
        )
        for key, value in report.heading().items()
    ]
    grid = [[printable(cell) for cell in row] for row in report.layout or report.grid()]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in grid
    ]
    notes = [textwrap.fill(printable(note), WIDTH) for note in report.notes()]
    return "\n".join([*heading, "", *map(str.rstrip, table), "", *notes])


def as_html(report: Report) -> str:
    heading = "<br>".join(f"<b>{k}:</b> {escape(v)}" for k, v in report.heading().items())
    rows = (
        "".join(
            f'<{tag} style="padding: 0.2em 0.6em; text-align: {"right" if j else "left"}">'
            f"{escape(cell)}</{tag}>"
            for j, cell in enumerate(row)
        )
        for tag, row in zip(
            chain(["th"], repeat("td")), report.layout or report.grid(), strict=False
        )
    )
    table = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in report.notes())
    # The classes stop a notebook from typesetting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{table}{notes}</div>'


def as_latex(report: Report) -> str:
    names, *rows = report.layout or report.grid()
    lines = [" & ".join(map(latex_safe, names)) + r" \\", r"\hline"]
    for term, *numbers in rows:
        signed = [re.sub(r"(?<!\d)-", "$-$", latex_safe(n)) for n in numbers]  # but not in a date
        cells = [n.replace("inf", r"$\infty$") for n in signed]
        lines.append(" & ".join([latex_safe(term), *cells]) + r" \\")
    lines.append(r"\hline")
    if report.support:  # in the table itself, since a reader of the paper sees no comment
        support = latex_safe(printable(f"Support: {report.support}"))
        lines.append(rf"\multicolumn{{{len(names)}}}{{l}}{{{support}}} \\")
    comments = [f"{key}: {value}" for key, value in report.heading().items()] + report.notes()
    return "\n".join(
        [
            *(f"% {printable(comment)}" for comment in comments),
            r"\begin{tabular}{l" + "r" * (len(names) - 1) + "}",
            r"\hline",
            *lines,
            r"\end{tabular}",
        ]
    )


def as_csv(report: Report) -> str:
    return inert_csv(report.table).removesuffix("\n")


def as_json(report: Report) -> str:
    rows = report.table.assign(synthesis_share=report.synthesis_share).to_dict("records")
    document = {
        "format_version": 1,
        "rule": report.rule,
        "level": report.per_copy.settings.level,
        "copies": report.copies,
        "n_copy": report.per_copy.rows if report.copies else None,
        "n_original": report.per_copy.settings.n_original,
        "exponentiated": report.ratio_name is not None,
        "support": report.per_copy.support_of(),
        "reason": report.reason or None,
        "description": report.heading(),
        "table": [_json_numbers(row) for row in rows],
        "tests": [_json_numbers(asdict(test)) for test in report.tests],
        "warnings": list(report.warnings),
        "methods": report.methods,
    }
    return json.dumps(document, indent=2, allow_nan=False)


FORMATS = {"table": as_text, "csv": as_csv, "json": as_json, "latex": as_latex}


def _json_numbers(row: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has neither NaN nor infinity: they become null and "inf"."""
    odd = {key: x for key, x in row.items() if isinstance(x, float) and not isfinite(x)}
    return {**row, **{key: None if isnan(x) else str(x) for key, x in odd.items()}}


def number_text(x: float) -> str:
    if isnan(x):
        return "-"
    return f"{x:.0f}" if 999.95 <= abs(x) < 1e9 else f"{x:#.4g}"


def _df(df: float) -> str:
    return "-" if isnan(df) else f"{df:.0f}" if 100 <= df < 1e6 else f"{df:.3g}"


def p_text(p: float) -> str:
    return "-" if isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
