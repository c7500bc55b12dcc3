"""Numbers as a table prints them."""

import math
from collections.abc import Collection, Iterable

MISSING = "–"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float, decimals: int = 2) -> str:
    """Fixed decimals with a true minus sign; large values lose decimals, huge ones get a power.

    >>> number(-1.234), number(15244.22), number(2.5e9), number(-0.001)
    ('−1.23', '15,244', '2.5×10⁹', '0.00')
    """
    if math.isnan(value):
        return MISSING
    if abs(value) >= 1e7:
        return significant(value, 2)
    return f"{value:z,.{0 if abs(value) >= 1000 else decimals}f}".replace("-", "−")


def significant(value: float, digits: int = 3) -> str:
    """So many significant digits, for a quantity of unknown scale.

    >>> significant(0.04523), significant(0.0000123), significant(1234.5)
    ('0.0452', '1.23×10⁻⁵', '1,234')
    """
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if -4 <= int(exponent) < 6:
        return number(value, max(0, digits - 1 - int(exponent)))
    return f"{mantissa.replace('-', '−')}×10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def power(value: float) -> str:
    """A tick on a logarithmic axis.

    >>> power(100), power(1e-4), power(2e-5)
    ('100', '10⁻⁴', '2×10⁻⁵')
    """
    if value <= 0:
        return "−" + power(-value) if value else "0"
    if 0.001 <= value < 10_000:
        return f"{value:,g}"
    mantissa, _, exponent = f"{value:.1e}".partition("e")
    times = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{times}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def budget(epsilon: float) -> str:
    """
    >>> budget(0.005), budget(5e6), budget(math.inf)
    ('0.005', '5M', '∞')
    """
    if math.isinf(epsilon):
        return "∞"
    return f"{epsilon / 1e6:g}M" if epsilon >= 1e6 else f"{epsilon:g}"


def count(n: int, noun: str) -> str:
    """
    >>> count(1, "cell"), count(1080, "cell")
    ('1 cell', '1,080 cells')
    """
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def span(values: Collection[float], decimals: int = 0) -> str:
    """
    >>> span([200, 200]), span([4, 20, 1000])
    ('200', '4–1,000')
    """
    low, high = number(min(values), decimals), number(max(values), decimals)
    return low if low == high else f"{low}–{high}"


def listing(names: Iterable[str]) -> str:
    """
    >>> listing("abc"), listing("a"), listing([])
    ('a, b and c', 'a', 'none')
    """
    *others, last = [*names] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
