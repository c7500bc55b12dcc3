"""One factor of a formula, and its value on a table."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dipstick.analyses.arrays import Floats
from dipstick.analyses.columns import Labels, labels_of
from dipstick.analyses.dates import timestamps
from dipstick.analyses.interpreter import Outside, Program, State, is_condition, translate
from dipstick.analyses.python_code import Code, Statistics

HINTS = {
    "offset": " Give an offset with --offset.",
    "cluster": " Give clusters with --cluster.",
    "Surv": " It belongs before the ~.",
}


def quoted(column: str) -> str:
    """A column's name as a formula spells it."""
    return column if column.isidentifier() else f"`{column}`"


@dataclass
class Expression:
    """One factor of a formula. Transforms such as `scale` keep what they learn on first use."""

    text: str
    columns: list[str]
    code: str | None = None
    """With the j-th of `columns` as `_columnj`. None for a bare column."""
    state: State = field(default_factory=lambda: defaultdict(dict))

    @property
    def is_code(self) -> bool:
        """Whether this makes a factor of one column's values, with the levels that they have."""
        code = self.code or ""
        return bool(re.match(r"(C|factor)\(_column0[,)]", code)) and "levels=" not in code

    @cached_property
    def function(self) -> str | None:
        """The name of the outermost call, if this is one."""
        node = ast.parse(self.code or "0", mode="eval").body
        return ast.unparse(node.func) if isinstance(node, ast.Call) else None

    @property
    def adds_conditions(self) -> bool:
        """Which means "or", as in NumPy, where R would count them."""
        nodes = ast.walk(ast.parse(self.code or "0", mode="eval"))
        sums = (n for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, ast.Add))
        return any(map(is_condition, sums))

    def as_written(self, node: ast.AST) -> str:
        """A part of the code, with the columns' own names."""
        aliases = {alias: quoted(name) for alias, name in self._aliases.items()}
        return re.sub(r"\b_column\d+\b", lambda m: aliases.get(m[0], m[0]), ast.unparse(node))

    def obstacle(self, texts: Collection[str], dates: Collection[str]) -> str | None:
        """Why this may not run on confidential rows, given which columns hold text and dates."""
        found = self._program(texts, dates)
        return (
            None if isinstance(found, Program) else f"{self.as_written(found.node)} {found.reason}"
        )

    def interpret(self, cells: Mapping[str, Floats | Labels], dates: Collection[str]) -> Any:
        """The value on confidential rows, which nothing but the interpreter sees."""
        program = self._program([n for n in cells if isinstance(cells[n], Labels)], dates)
        assert isinstance(program, Program)
        value = program.run({a: cells[n] for a, n in self._aliases.items()}, deepcopy(self.state))
        if program.column and self._aliases[program.column] in dates:
            value = timestamps(value)
        return program.factor(value) if program.factor else value

    def evaluate(
        self,
        table: pd.DataFrame,
        days: Mapping[str, pd.Series],
        learn: bool,
        statistics: dict[str, Statistics],
    ) -> Any:
        """The value on public rows, with the columns that hold dates as numbers in `days`.

        If this takes statistics of a table, it finds them in `statistics`, or else adds them.
        """
        if self.code is None:
            return days[self.text] if self.text in days else table[self.text]
        texts = [name for name in self.columns if table[name].dtype != float and name not in days]
        state, program = self.state if learn else deepcopy(self.state), self._program(texts, days)
        own = {alias: table[name] for alias, name in self._aliases.items()}
        dated = {alias: days[name] for alias, name in self._aliases.items() if name in days}
        try:
            with np.errstate(all="ignore"):  # the caller reports values that are not finite
                if isinstance(program, Program):
                    value = (
                        own[program.column] if program.column else _run(program, own | dated, state)
                    )
                    return program.factor(value) if program.factor else value
                code = Code(self.code, own, dated)
                if self.text in statistics:
                    return code.run(state, statistics[self.text])
                value, statistics[self.text] = code.measure(state)
                return value
        except Exception as error:
            hint = f" Column {texts[0]!r} holds text." if texts else ""
            hint = " Write a power as **." if "^" in self.text else hint
            hint = HINTS.get(self.function or "", hint)
            raise ValueError(f"{self.text} cannot be computed ({error}).{hint}") from error

    @property
    def _aliases(self) -> dict[str, str]:
        return {f"_column{j}": name for j, name in enumerate(self.columns)}

    def _program(self, texts: Collection[str], dates: Collection[str]) -> Program | Outside:
        aliases = self._aliases.items()
        kinds = (frozenset(a for a, name in aliases if name in kind) for kind in (texts, dates))
        return translate(self.code or "_column0", *kinds)


def _run(program: Program, columns: Mapping[str, pd.Series], state: State) -> Any:
    cells = {n: c.to_numpy() if c.dtype == float else labels_of(c) for n, c in columns.items()}
    value = program.run(cells, state)
    return np.array(value.levels, dtype=object)[value.codes] if isinstance(value, Labels) else value
