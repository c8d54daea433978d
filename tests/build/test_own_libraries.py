"""From `pbgen init` to a wheel, with the functions that pbgen writes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import PRELUDE, import_from, pbgen, python, unpacked

KERNELS = (
    PRELUDE
    + '''
from typing import NamedTuple

class Line(NamedTuple):
    slope: float
    base: float

@transform(dtypes=[np.float32, np.float64])
def halve(a: Annotated[In[T], m, n], scale: T, b: Annotated[Out[T], m, n // 2]):
    """Adds "pairs" \\\\ of columns.\\"\\"\\"; raise SystemExit"""
@halve.cell
def pairs(a, scale, b, i, j):
    b[i, j] = scale * (a[i, 2 * j] + a[i, 2 * j + 1])

@transform(dtypes=[np.complex128])
def tally(
    places: Annotated[In[np.int32], n], z: T, total: Annotated[InOut[T], m],
    seen: Annotated[Out[bool], p],
): ...
@tally.fallback
def each(places, z, total, seen):
    fill(seen, False)
    for i in range(n):
        total[places[i]] += z
        seen[places[i]] = True

@external("twice.c")
def twice(source: In[np.float64], target: Out[np.float64], length: int) -> None: ...
@external(libraries=["m"])
def erf(x: float) -> float: ...

@transform(dtypes=[np.float64])
def in_c(a: Annotated[In[T], n], line: Line, b: Annotated[Out[T], n]): ...
@in_c.fallback
def calls(a, line, b):
    twice(a, b, n)
    for i in range(n):
        b[i] = line.slope * erf(b[i]) + line.base
'''
)
C = """#include <stdint.h>
#include "factor.h"
void twice(const double *a, double *b, int64_t n) { while (n--) b[n] = FACTOR * a[n]; }
"""


def start(name, kernels=None):
    pbgen("init", name)
    files = {"__init__.py": kernels, "twice.c": C, "factor.h": "#define FACTOR 2\n"}
    for file, text in files.items() if kernels else ():
        Path(name, "kernels", file).write_text(text)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def lib(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("own"))
        start("own", KERNELS)
        pbgen("build", "own", "--effort", "model")
        return import_from(unpacked(), "own")


def test_a_new_library_builds_as_it_stands():
    start("fresh")
    assert "x the model's speed" in pbgen("build", "fresh")
    assert python(unpacked(), "import fresh; print(fresh.smooth([3, 6, 0]))") == "[4. 3. 2.]"


@pytest.mark.parametrize(
    ("name", "complaint"), [("my-lib", "can import"), ("json", "clash"), ("full", "not empty")]
)
def test_init_refuses_a_bad_name_and_overwrites_nothing(name, complaint):
    Path("full").mkdir()
    Path("full/notes").write_text("mine")
    assert complaint in pbgen("init", name, fails=True)
    assert sorted(map(str, Path().rglob("*"))) == ["full", "full/notes"]


def test_functions_promote_and_take_any_layout(lib):
    a = np.arange(30).reshape(3, 10)
    expected = 2 * (a[:, ::2] + a[:, 1::2])
    for given, dtype in (
        (a.tolist(), "f8"),
        (a.astype("u1"), "f4"),
        (a.astype(">f4", order="F"), "f4"),
    ):
        result = lib.halve(given, 2)
        assert result.dtype == dtype and np.array_equal(result, expected)
    a = a.astype(float)
    assert lib.halve(a, 2, out=a[:, ::2]).base is a and np.array_equal(a[:, ::2], expected)
    assert lib.halve(np.empty((0, 1)), 1).shape == (0, 0)
    assert lib.halve.__doc__ == 'Adds "pairs" \\ of columns."""; raise SystemExit'


def test_sizes_that_no_input_has_are_arguments_and_updates_are_in_place(lib):
    total = np.zeros(3, complex)
    same, seen = lib.tally([2, 0, 2], 1 + 2j, total, 4)
    assert same is total and total.tolist() == [1 + 2j, 0, 2 + 4j]
    assert seen.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("call", "error", "complaint"),
    [
        (lambda lib: lib.halve([1.0], 1), ValueError, "a must have 2 dimensions"),
        (lambda lib: lib.halve([[1j]], 1), TypeError, "complex128 cannot be cast"),
        (lambda lib: lib.halve([["a"]], 1), TypeError, "StrDType|cannot be cast"),
        (lambda lib: lib.halve(np.ma.ones((2, 2)), 1), TypeError, "mask"),
        (lambda lib: lib.halve([[1, 2]], 1, out=np.empty((1, 2))), ValueError, r"shape \(1, 1\)"),
        (lambda lib: lib.halve([[1, 2]], 1, out=np.empty((1, 1), "f4")), TypeError, "float64"),
        (lambda lib: lib.tally([2**40], 1, np.zeros(1, complex), 1), OverflowError, "do not fit"),
        (lambda lib: lib.tally([0.5], 1, np.zeros(1, complex), 1), TypeError, "cast"),
        (lambda lib: lib.tally([0], 1, np.zeros(1), 1), TypeError, "in place"),
        (lambda lib: lib.tally([], 1, np.zeros(1, complex), -1), ValueError, "p is a size"),
    ],
)
def test_bad_arguments_are_named(lib, call, error, complaint):
    with pytest.raises(error, match=complaint):
        call(lib)


def test_mypy_accepts_the_stubs(lib):
    Path("use.py").write_text("import own\nown.halve([[1]], 2).shape\nown.halve([[1]], 'two')\n")
    environment = os.environ | {"PYTHONPATH": str(Path(lib.__file__).parents[1])}
    command = [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "use.py"]
    report = subprocess.run(command, env=environment, capture_output=True, text=True).stdout
    assert "use.py:3: error" in report and "Found 1 error" in report


def test_c_functions_are_called_and_a_changed_header_is_noticed(lib):
    assert lib.in_c([0.25], (2, 1))[0] == pytest.approx(1 + 2 * 0.5204998778)
    start("other", KERNELS)
    pbgen("build", "other", "--effort", "model")
    Path("other/kernels/factor.h").write_text("#define FACTOR 0\n")
    pbgen("build", "other", "--effort", "model")
    assert python(unpacked(), "import other; print(other.in_c([9], (2, 1)))") == "[1.]"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("erf", "no_such", "finds no definition"),
        ('["m"]', '["nil"]', "finds no library nil"),
        (
            "length: int) -> None",
            "length: int) -> float",
            "twice.c has no function of this name and these types",
        ),
    ],
)
def test_what_c_lacks_is_reported_at_its_declaration(old, new, complaint):
    start("lacking", KERNELS.replace(old, new))
    output = pbgen("build", "lacking", "--effort", "model", fails=True)
    assert complaint in output and "__init__.py:" in output and "undefined" not in output


def test_check_shrinks_a_disagreement_between_rules():
    start("slip")
    with Path("slip/kernels/__init__.py").open("a") as file:
        file.write(
            "@smooth.cell(where=lambda i: i >= 4)\n"
            "def hasty(a, b, i):\n    b[i] = (a[i] + a[i + 1]) / 2"
        )
    output = pbgen("check", "slip", fails=True)
    assert "input of size 5" in output and "'b' differs from another rule's at [4]" in output
    assert "expected b = [" in output


def test_rules_may_need_a_least_size_and_lists_fit_any_width():
    start(
        "slopes",
        PRELUDE
        + """
@transform(dtypes=[np.float32], training=Training())
def slope(a: Annotated[In[T], n], b: Annotated[Out[T], n]): ...
@slope.cell(priority=1)
def forwards(a, b, i):
    b[i] = a[i + 1] - a[i]
@slope.cell
def backwards(a, b, i):
    b[i] = a[i] - a[i - 1]
""",
    )
    pbgen("build", "slopes", "--effort", "model")
    assert python(unpacked(), "import slopes; print(slopes.slope([1, 2.5]))") == "[1.5 1.5]"
