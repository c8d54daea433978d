"""Integer expressions over sizes and coordinates. A condition is one that must not be negative."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any, TypeAlias

import sympy
from sympy import Mod, floor

Expr: TypeAlias = Any
Conditions: TypeAlias = tuple[Expr, ...]
Row: TypeAlias = frozenset[tuple[Expr, int]]  # each term's coefficient; the constant's term is ONE

ONE = sympy.S.One


def coordinate(axis: int) -> Expr:
    """Of the cell that is being computed. No author's name can be the same."""
    return sympy.Symbol(f"@{axis}", integer=True, nonnegative=True)


def equal(left: Expr, right: Expr) -> Conditions:
    return left - right, right - left


def negated(condition: Expr) -> Expr:
    return -condition - 1


def fraction(quotient: Expr) -> tuple[Expr, int]:
    """What a floor divides, and by what."""
    numerator, denominator = sympy.together(quotient.args[0]).as_numer_denom()
    return sympy.expand(numerator), int(denominator)


def staged(expression: Expr, values: Mapping[Expr, Any]) -> Any:
    """Evaluates with Python's operators, so the values may be those of run time."""
    if expression.is_Integer:
        return int(expression)
    if expression.is_Symbol:
        return values[expression]
    if isinstance(expression, floor):
        numerator, denominator = fraction(expression)
        return staged(numerator, values) // denominator
    operands = [staged(operand, values) for operand in expression.args]
    if isinstance(expression, Mod):
        return operands[0] % operands[1]
    return reduce(add if expression.is_Add else mul, operands)


def text(expression: Expr) -> str:
    """As an author would write it."""

    def spelled(term: Expr) -> Expr:
        top, bottom = term.args if isinstance(term, Mod) else fraction(term)
        operand = f"({text(top)})" if top.is_Add else text(top)
        return sympy.Symbol(f"({operand} {'%' if isinstance(term, Mod) else '//'} {bottom})")

    words = str(expression.xreplace({term: spelled(term) for term in expression.atoms(floor, Mod)}))
    return words[1:-1] if isinstance(expression, floor | Mod) else words


@lru_cache(maxsize=1 << 14)
def _rows(condition: Expr) -> frozenset[Row]:
    """The condition in linear form, with what defines its quotients and bounds its sizes."""
    linear = sympy.expand(sympy.sympify(condition).replace(Mod, lambda x, m: x - m * floor(x / m)))
    terms = {term: int(k) for term, k in linear.as_coefficients_dict().items() if k}
    rows = {_tightened(terms)}
    for term in terms:
        if isinstance(term, floor):
            numerator, denominator = fraction(term)
            quotient = sympy.Symbol(f"~{term}", integer=True)
            remainder = numerator - denominator * quotient
            rows |= _rows(remainder) | _rows(denominator - 1 - remainder)
            rows |= {frozenset({(term, sign), (quotient, -sign)}) for sign in (1, -1)}
        elif term.is_Symbol and term.is_nonnegative:
            rows.add(frozenset({(term, 1)}))
    return frozenset(rows)


def _tightened(terms: Mapping[Expr, int]) -> Row:
    """Integers let the constant round down, which is what tells odd from even."""
    divisor = math.gcd(*(k for term, k in terms.items() if term is not ONE)) or 1
    return frozenset((term, k // divisor) for term, k in terms.items() if k // divisor)


def is_possible(conditions: Iterable[Expr]) -> bool:
    """False only if no integers meet them all, by Fourier-Motzkin elimination."""
    rows = [dict(row) for row in frozenset().union(*map(_rows, conditions))]
    while not any(row.keys() == {ONE} and row[ONE] < 0 for row in rows):
        signs = Counter((t, k > 0) for row in rows for t, k in row.items() if t is not ONE)
        inexact = {term for row in rows for term, k in row.items() if abs(k) > 1}
        if not signs:
            return True
        term = min(
            {term for term, _ in signs},
            key=lambda t: (t in inexact, signs[t, True] * signs[t, False], _name(t)),
        )
        lower, upper = ([row for row in rows if row.get(term, 0) * s > 0] for s in (1, -1))
        combined = {
            _tightened({t: -b[term] * a.get(t, 0) + a[term] * b.get(t, 0) for t in a | b})
            for a in lower
            for b in upper
        }
        rows = [row for row in rows if term not in row] + [dict(row) for row in combined]
    return False


_name = lru_cache(maxsize=1 << 12)(str)


def implies(given: Conditions, condition: Expr) -> bool:
    return not is_possible((*given, negated(condition)))


def without_implied(conditions: Iterable[Expr], given: Conditions) -> Conditions:
    kept = list(dict.fromkeys(map(sympy.sympify, conditions)))
    for condition in list(kept):
        if implies((*given, *(other for other in kept if other is not condition)), condition):
            kept.remove(condition)
    return tuple(kept)


def outside(region: Conditions, others: Sequence[Conditions]) -> Iterator[Conditions]:
    """The parts of a region that none of the others covers."""
    if not is_possible(region):
        return
    if not others:
        yield region
        return
    first, *rest = others
    if not is_possible((*region, *first)):
        yield from outside(region, rest)
        return
    for k, condition in enumerate(first):
        yield from outside((*region, *first[:k], negated(condition)), rest)


def is_covered(region: Conditions, others: Sequence[Conditions]) -> bool:
    return next(outside(region, others), None) is None
