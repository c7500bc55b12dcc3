"""The trees into which a schema's rules are parsed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

MOST_NODES = 5_000
MOST_DEPTH = 40

Kind = Literal["number", "date", "condition", "label", "text"]


@dataclass(frozen=True)
class Node:
    """An operation. Conditions are the numbers 0 and 1, and dates are days since 1970.

    `value` is the constant of a "number" or "text", and the position of a "column". A column with
    levels has a `table`, which gives each code's number. That of "among" holds rows of codes.
    """

    op: str
    kind: Kind
    args: tuple["Node", ...] = ()
    value: Any = None
    table: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        if self.size > MOST_NODES or self.depth > MOST_DEPTH:
            raise ValueError("it is too long or too deeply nested. Split it into several rules")

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @cached_property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(sorted({node.value for node in self.walk() if node.op == "column"}))

    def walk(self) -> Iterator["Node"]:
        yield self
        for arg in self.args:
            yield from arg.walk()
