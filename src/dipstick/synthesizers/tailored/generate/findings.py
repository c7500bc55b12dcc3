"""What a fit can say of its own result. All of it comes from public facts and noisy values."""

from collections.abc import Sequence
from dataclasses import dataclass

from dipstick.synthesizers.protocol import Weighted
from dipstick.synthesizers.tailored import constants as c
from dipstick.synthesizers.tailored.features.bins import Margin
from dipstick.synthesizers.tailored.features.scores import Rows
from dipstick.synthesizers.tailored.generate.declared import Declared

STARVED = "few synthetic rows could be made to meet the schema's rules. Simplify or loosen them"


@dataclass(frozen=True)
class Findings:
    obstacles: tuple[str | None, ...]
    """For each declared analysis: None if it was honoured, or why it counts as undeclared."""
    unanswered: tuple[str | None, ...]
    """For each declared analysis: None, or why the weighted table gives it no answer."""
    tail_terms: tuple[tuple[str, ...], ...]
    """For each declared analysis, the terms that lean on an extrapolated tail."""
    groups: tuple[tuple[str, ...], ...]
    """First the columns whose means and pairwise products the copies keep; then each other."""
    mostly_noise: bool

    @classmethod
    def of(
        cls,
        table: Weighted,
        pool: Rows,
        margins: Sequence[Margin],
        crossed: Sequence[int],
        declared: Declared,
        starved: bool,
    ) -> "Findings":
        """If `starved`, the rules left the pool so few rows that it supports nothing."""
        schema, rows = pool.schema, table.weights.sum()
        names, cells = schema.names, max(10, *(len(field.levels) for field in schema.fields))
        sparse = [n for n, m in zip(names, margins, strict=True) if _is_sparse(m, rows)]
        general = tuple(names[j] for j in sorted(crossed) if names[j] not in sparse and not starved)
        obstacles, unanswered, tails = [], [], []
        for j, obstacle in enumerate(declared.obstacles):
            fit, failure = declared.fits.get(j), declared.failures.get(j)
            for name in fit.design.columns if fit else ():
                if name in sparse:
                    obstacle = f"column {name!r} has too few values to show through the noise"
            for name in fit.design.outcome.columns if fit else ():
                unsure = table.maybe_empty.get(name, ())
                if unsure and len(schema.fields[names.index(name)].levels) - len(unsure) < 2:
                    failure = f"the noise hides whether any row has {name} = {unsure[0]!r}."
            obstacles.append(STARVED if starved else obstacle)
            unanswered.append(failure)
            tails.append(fit.tail_terms(pool, table.weights / rows, rows) if fit else ())
        return cls(
            obstacles=tuple(obstacles),
            unanswered=tuple(unanswered),
            tail_terms=tuple(tails),
            groups=(general, *((name,) for name in names if name not in general)),
            mostly_noise=bool(cells * min(margin.noise for margin in margins) > rows),
        )


def _is_sparse(margin: Margin, rows: float) -> bool:
    present = 1 - margin.shares[-1]
    return bool(margin.ordered and present < 0.5 and present * rows < c.LEAST_VALUES * margin.noise)
