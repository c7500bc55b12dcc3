"""The language of a schema's rules, parsed into trees. Nothing here is evaluated as Python."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal
from unicodedata import normalize

from dipstick.schemas.field import LARGEST_BOUND, Constraints, Field, Value

MOST_CHARACTERS = 20_000
MOST_NODES = 5_000
MOST_DEPTH = 40
_TOO_LARGE = "it is too long or too deeply nested. Split it into several rules"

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
            raise ValueError(_TOO_LARGE)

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


_TOKEN = re.compile(
    r"""\s*(?:(?P<date>\d{4}-\d\d-\d\d(?:T[\d:]+)?)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)
    |(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")
    |(?P<quoted>`(?:[^`]|``)+`)
    |(?P<word>[^\W\d][\w.]*)
    |(?P<sign>[<>=!]=|\S))""",
    re.VERBOSE,
)
_KEYWORDS = ("and", "or", "not", "in", "if", "then", "true", "false")
_INSTEAD = {"=": "==", "&": "and", "|": "or", "!": "not", "is": "missing(column)"}
_MOMENT = Field(name="moment", type="datetime", constraints=Constraints(enum=("1970-01-01",)))


def _number(value: Any, kind: Kind = "number") -> Node:
    return Node("number", kind, value=Fraction(value))


def _logic(op: str, *args: Node) -> Node:
    if len(args) == 1 and op != "not":
        return args[0]
    if wrong := [arg.kind for arg in args if arg.kind != "condition"]:
        raise ValueError(f"`{op}` needs a condition, such as x > 0, but is given a {wrong[0]}")
    return Node(op, "condition", args)


def _position(name: str, fields: Sequence[Field]) -> int:
    names = [field.name for field in fields]
    if name in names:
        return names.index(name)
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean `{close[0]}`" if close else "A level goes in quotes, as in 'no'"
    raise ValueError(f"`{name}` is not a column of the schema. {hint}")


def _code(field: Field, value: Value) -> int:
    """The code of a level, given by its value or by its category's label."""
    known = {normalize("NFC", label): level for label, level in field.labels.items()}
    if field.type == "string":
        known |= {normalize("NFC", level): level for level in field.levels}
    if field.type == "boolean":
        known |= dict.fromkeys(field.false_values, False) | dict.fromkeys(field.true_values, True)
    level = known.get(normalize("NFC", str(value).strip()), value)
    level = field.number(level) if field.temporal else level
    if level not in field.levels:
        listed = ", ".join(map(repr, list(known or map(field.value, field.levels))[:12]))
        raise ValueError(f"{value!r} is not a level of `{field.name}`, which has {listed}")
    return field.levels.index(level)


def parse_combinations(
    names: Sequence[str], allowed: Sequence[Sequence[Value | None]], fields: Sequence[Field]
) -> Node:
    positions = [_position(name, fields) for name in names]
    if len(set(positions)) < len(positions):
        raise ValueError("it names a column twice")

    @lru_cache(maxsize=None, typed=True)
    def coded(j: int, value: Value | None) -> float | None:
        if value is None:
            return None
        return _code(fields[j], value) if fields[j].levels else fields[j].number(value)

    for row in allowed:
        if len(row) != len(names):
            raise ValueError(f"the combination {list(row)} does not have {len(names)} values")
    rows = (tuple(map(coded, positions, row)) for row in allowed)
    columns = tuple(Node("column", "number", value=j) for j in positions)
    return Node("among", "condition", columns, table=tuple(dict.fromkeys(rows)))


def parse_condition(text: str, fields: Sequence[Field]) -> Node:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"it is longer than the limit of {MOST_CHARACTERS:,} characters")
    parser = _Parser(text, fields)
    try:
        node = parser.condition()
    except RecursionError:
        raise ValueError(_TOO_LARGE) from None
    parser.expect("")
    if node.kind != "condition":
        raise ValueError(f"it is a {node.kind}, not a condition. Compare it with something")
    if not node.columns:
        raise ValueError("it names no column. A name with spaces goes in backticks")
    return node


class _Parser:
    """Recursive descent, with one method for each precedence from the loosest to the tightest."""

    def __init__(self, text: str, fields: Sequence[Field]) -> None:
        found = [(str(m.lastgroup), m[0].strip()) for m in _TOKEN.finditer(text.strip())]
        self._tokens = [("end", ""), *reversed(found)]
        self._fields = fields

    def take(self, *wanted: str) -> str | None:
        word = self._tokens[-1][1].lower()
        return self._tokens.pop()[1].lower() if word in wanted else None

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise self._unexpected(self._tokens[-1][1], f"`{wanted}`" if wanted else "its end")

    @staticmethod
    def _unexpected(found: str, wanted: str) -> ValueError:
        if found in ("'", '"', "`"):
            return ValueError(f"a {found} is never closed")
        hint = f". Write {_INSTEAD[found]}" if found in _INSTEAD else ""
        return ValueError(f"it {f'has `{found}`' if found else 'ends'} where {wanted} is due{hint}")

    def _several(self, part: Callable[[], Node], between: str) -> list[Node]:
        parts = [part()]
        while self.take(between):
            parts.append(part())
        return parts

    def condition(self) -> Node:
        if self.take("if"):
            premise = self.condition()
            self.expect("then")
            return _logic("or", _logic("not", premise), self.condition())
        return _logic("or", *self._several(self._conjunction, "or"))

    def _conjunction(self) -> Node:
        return _logic("and", *self._several(self._negation, "and"))

    def _negation(self) -> Node:
        return _logic("not", self._negation()) if self.take("not") else self._chain()

    def _chain(self) -> Node:
        left, links = self._sum(), []
        if word := self.take("in", "not"):
            if word == "not":
                self.expect("in")
            closing = ")" if self.take("(") else "]"
            if closing == "]":
                self.expect("[")
            members = [self._compare("==", left, item) for item in self._several(self._sum, ",")]
            self.expect(closing)
            member = _logic("or", *members)
            return _logic("not", member) if word == "not" else member
        while sign := self.take("==", "!=", "<", "<=", ">", ">="):
            right = self._sum()
            links.append(self._compare(sign, left, right))
            left = right
        return _logic("and", *links) if links else left

    def _sum(self) -> Node:
        terms = [self._product()]
        dates = int(terms[0].kind == "date")
        while sign := self.take("+", "-"):
            term = self._product()
            dates += (term.kind == "date") * (1 if sign == "+" else -1)
            terms.append(term if sign == "+" else Node("*", term.kind, (_number(-1), term)))
        if len(terms) == 1:
            return terms[0]
        self._need(terms, "number", "condition", "date")
        if dates not in (0, 1):
            raise ValueError("dates can only be subtracted from each other, or moved by days")
        return Node("+", "date" if dates else "number", tuple(terms))

    def _product(self) -> Node:
        left = self._signed()
        while sign := self.take("*", "/"):
            left = Node(sign, "number", self._need([left, self._signed()], "number", "condition"))
            if sign == "/" and left.args[1] == _number(0):
                raise ValueError("it divides by zero")
        return left

    def _signed(self) -> Node:
        if not self.take("-", "−"):
            return self._atom()
        (node,) = self._need([self._signed()], "number", "condition")
        if node.op == "number":
            return _number(-node.value)
        return Node("*", "number", (_number(-1), node))

    @staticmethod
    def _need(nodes: Sequence[Node], *kinds: Kind) -> tuple[Node, ...]:
        if wrong := [node.kind for node in nodes if node.kind not in kinds]:
            raise ValueError(f"it does arithmetic on a {wrong[0]}")
        return tuple(nodes)

    def _atom(self) -> Node:
        if self.take("("):
            node = self.condition()
            self.expect(")")
            return node
        if truth := self.take("true", "false"):
            return _number(truth == "true", "condition")
        kind, token = self._tokens.pop()
        inner = token[1:-1].replace(token[:1] * 2, token[:1])
        if kind == "number":
            if float(token) > LARGEST_BOUND:
                raise ValueError(f"{token[:30]} is beyond the limit of 10¹⁵")
            return _number(token)
        if kind == "date":
            return self._date(token)
        if kind == "text":
            return Node("text", "text", value=inner)
        if kind == "quoted":
            return self._column(inner)
        if kind != "word" or token.lower() in _KEYWORDS:
            raise self._unexpected(token, "a column or a value")
        return self._call(token) if self.take("(") else self._column(token)

    def _call(self, name: str) -> Node:
        if name not in ("missing", "abs", "date"):
            raise ValueError(f"there is no function {name}. There are missing, abs and date")
        inner = self.condition()
        self.expect(")")
        if name == "abs":
            return Node("abs", "number", self._need([inner], "number"))
        if name == "date" and inner.kind == "text":
            return self._date(inner.value)
        if name == "missing" and len(inner.columns) == 1:
            column = self._column(self._fields[inner.columns[0]].name)
            if inner == column:
                return Node("missing", "condition", (column,))
        raise ValueError(f"{name}() takes " + ("one column" if name == "missing" else "a text"))

    def _column(self, name: str) -> Node:
        position = _position(name, self._fields)
        field = self._fields[position]
        if field.type in ("string", "boolean"):
            return Node("column", "label" if field.type == "string" else "condition", (), position)
        node = Node("column", "date" if field.temporal else "number", (), position, field.levels)
        return Node("/", "date", (node, _number(86_400))) if field.type == "datetime" else node

    @staticmethod
    def _date(text: str, field: Field = _MOMENT) -> Node:
        seconds = _MOMENT.model_copy(update={"format": field.format}).number(text)
        return _number(Fraction(seconds) / 86_400, "date")

    def _like(self, node: Node, other: Node) -> Node:
        """A constant, read as a value of the column with which it is compared."""
        if node.op not in ("text", "number") or not other.columns:
            return node
        field = self._fields[other.columns[0]]
        if other.kind == "date" and node.kind == "text":
            return self._date(node.value, field)
        if other.kind == "label" and node.kind in ("text", "number"):
            written = node.value if node.op == "text" else f"{float(node.value):.15g}"
            return _number(_code(field, written), "label")
        if other.op == "column" and field.levels and node.kind == "text":
            code = _code(field, node.value)
            return _number(str(other.table[code]) if other.table else code, other.kind)
        return node

    def _compare(self, sign: str, left: Node, right: Node) -> Node:
        left, right = self._like(left, right), self._like(right, left)
        kinds = {left.kind, right.kind}
        if "text" in kinds or (len(kinds) > 1 and kinds != {"number", "condition"}):
            raise ValueError(f"it compares a {left.kind} with a {right.kind}")
        for column, constant in ((left, right), (right, left)):
            if sign in ("==", "!=") and column.table and constant.op == "number":
                field = self._fields[column.value]
                _code(field, field.value(float(constant.value)))
        if kinds == {"label"}:
            first, last = (self._fields[(left.columns + right.columns)[i]] for i in (0, -1))
            ordered = first.categories_ordered and first.levels == last.levels
            if sign not in ("==", "!=") and not ordered:
                raise ValueError(
                    f"`{sign}` needs an order. Give `{first.name}` the same categories as the "
                    'other side, and "categoriesOrdered": true'
                )
            if first.levels != last.levels:
                codes = {level: code for code, level in enumerate(first.levels)}
                right = replace(right, table=tuple(codes.get(level, -1) for level in last.levels))
        if sign == "!=":
            return _logic("not", Node("==", "condition", (left, right)))
        args = (right, left) if sign.startswith(">") else (left, right)
        return Node(sign.replace(">", "<"), "condition", args)
