import random
from itertools import product

import sympy

from pbgen.compiler.cells.affine import equal, is_covered, is_possible, staged, text

x, y, n = sympy.symbols("x y n", integer=True)


def test_nothing_that_has_a_solution_is_called_impossible_and_most_else_is():
    rng, box = random.Random(0), (x + 4, 4 - x, y + 4, 4 - y)
    terms, missed, impossible = [x, y, x // 2, (x + y) % 3, (y - 1) // 3, x % 2], 0, 0
    for _ in range(150):
        conditions = [
            sum(rng.randint(-3, 3) * t for t in rng.sample(terms, 2)) + rng.randint(-4, 2)
            for _ in range(3)
        ]
        conditions = list(map(sympy.sympify, conditions))
        points = ({x: a, y: b} for a, b in product(range(-4, 5), repeat=2))
        is_solved = any(all(staged(c, point) >= 0 for c in conditions) for point in points)
        assert is_possible((*box, *conditions)) or not is_solved
        impossible += not is_solved
        missed += not is_solved and is_possible((*box, *conditions))
    assert impossible > 40 and missed < impossible / 8


def test_odd_and_even_cover_everything():
    even, odd = equal((x + y) % 2, 0), equal((x + y + 1) % 2, 0)
    assert is_covered((), [even, odd]) and not is_covered((), [even])


def test_expressions_are_shown_as_python():
    assert text((n + 1) // 2) == "(n + 1) // 2"
    assert eval(text(3 * (n // 2) - n % 4), {"n": 7}) == 6
