"""An author's mistake gets a file, a line, an excerpt and a caret. `# <--` marks the line."""

import textwrap

import pytest

from pbgen.build.library import load_library
from pbgen.compiler import ir
from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.types import INDEX, REAL
from pbgen.compiler.verify import MalformedIR, verify
from pbgen.errors import CompileError
from support import TARGET, write_library

HEAD = """
from typing import Annotated
import numpy as np
from pbgen.lang import *
n = Size("n")
WIDE = knob("wide", Integer(1, 1000), 1, static=True)

@transform(dtypes=[np.float64])
def kernel(a: Annotated[In[T], n], b: Annotated[Out[T], n]): ...
"""
IN_A_RULE = {
    "p = []\nf = lambda x: p.append(x)\nwhile n > 1:  # <--\n    f(1)": "changes under run-time",
    "p, q = [a[0]], [a[1]]\nr = p if n > 1 else q  # <--": "has another name",
    "p = q = [a[0]]\nwhile n > 1:  # <--\n    p = [a[1]]": "has another name",
    "t = np.zeros(2)\nif n > 1:  # <--\n    t[0] = 7": "'t' changes under run-time",
    "add = [].append\nwhile n > 1:  # <--\n    add(1)": "'add' changes under run-time",
    "for i in range(n):\n    scratch(float, 1)  # <--": "pile up",
    "b[0] = (n > 1) is True  # <--": "use ==",
    "b[0] = a == b  # <--": "views cannot be compared",
    "b[0] = len(f'{n}')  # <--": "made into text",
    "b[0] = len(str(n))  # <--": "made into text",
    "s = 0\nfor i in range(n):\n    s += a[i] * 0.5  # <--": "cannot mix int64 and float64",
    "s = 0\nfor i in range(n):\n    s = a[i]  # <--": "'s' keeps its first type",
    "s = 0\nif n > 1:\n    s = 0.5  # <--": "'s' keeps its first type",
    "if n > 1:\n    s = 1\nb[s] = 0  # <--": "on some paths only",
    "for i in range(n):\n    pass\nb[i] = 0  # <--": "on some paths only",
    "v = a\nwhile n > 1:\n    v = a[::2]  # <--": "dense",
    "seen = []\nfor i in range(n):  # <--\n    seen.append(i)": "'seen' changes under run-time",
    "d = {}\nif n > 1:  # <--\n    d[0] = 1": "'d' changes under run-time",
    "it = iter([1, 2])\nwhile n > 1:  # <--\n    b[0] = next(it)": "'it' changes under run-time",
    "p = [1, 2]\nwhile n > 1:  # <--\n    p.reverse()": "starts as a compile-time value",
    "s = 0.0\nfor i in parallel_range(2):\n    s += a[i]  # <--": "a task cannot change 's'",
    "with parallel():\n    return  # <--": "a task cannot return",
    "for i in parallel_range(2):\n    break  # <--": "a task cannot leave",
    "a[0] = 1  # <--": "cannot be written",
    "b[0] = a[1.5]  # <--": "expected int64",
    "b[0] = a[0, 0]  # <--": "2 indices",
    "b[0] = missing  # <--": "'missing' is not defined",
    "b[0] = a[0] // 2  # <--": "not defined for float64",
    "b[np.int8(n) + 300] = 0  # <--": "300 does not fit in int8",
    "b[n << 64] = 0  # <--": "from 0 to 63",
    "b[0] = [1.0, 2.0][n]  # <--": "compile-time integer",
    "if load(a, 0) > 0:  # <--\n    pass": "any() or all()",
    "store(b, 0, load(a[::2], 0))  # <--": "dense 1-D",
    "for i in range(n):\n    scratch(float, n)  # <--": "pile up",
    "for i in unroll(10**9):  # <--\n    pass": "unrolls to more than",
    "try:  # <--\n    pass\nfinally:\n    pass": "no Try",
    "print(n)  # <--": "while compiling",
    "kernel(a)  # <--": "missing a required argument",
    "kernel(b, a)  # <--": "argument 'b'",
    "b[0] = a[0] * 1j  # <--": "not a complex one",
    "b[0] = complex(a[0], a[1]) < 1  # <--": "have no order",
    "load(scratch(complex, n), 0)  # <--": "real numbers",
    "b[0] = a.imag[0]  # <--": "no imaginary parts",
    "return 1  # <--": "returns nothing",
    "b[0] = 1 / 0  # <--": "ZeroDivisionError",
}
WHOLE = {
    "@function\ndef f(k):\n    return scratch(float, k)[1:]  # <--\n"
    "@kernel.fallback\ndef rule(a, b):\n    f(n)": "cannot be returned",
    "SEEN = {}\ndef note():\n    SEEN[0] = 1\n@kernel.fallback\ndef rule(a, b):\n"
    "    if n > 1:  # <--\n        note()": "'note' changes under run-time",
    "Training(print, print, sizes=8)  # <--": "smallest and the largest",
    "kernel.rule(where=True)  # <--": "a guard is a function",
    "knob('k', range(4), 1)  # <--": "domain",
    "@function\ndef f(items):\n    items[0] = 1.0  # <--\n"
    "@kernel.fallback\ndef rule(a, b):\n    f([a[0]])": "does not support item assignment",
    "def clip(x):\n    return x if x > 0 else 0  # <--\n"
    "@kernel.fallback\ndef rule(a, b):\n    b[0] = clip(a[0])": "plain Python cannot branch",
    "@inline\ndef again(x):\n    return again(x)  # <--\n"
    "@kernel.fallback\ndef rule(a, b):\n    again(1)": "only a @function can recurse",
    "@function\ndef f(x):\n    if x > 0:\n        return 1\n    return x  # <--\n"
    "@kernel.fallback\ndef rule(a, b):\n    f(a[0])": "same types",
    "@function\ndef f(g):\n    return g()\n@kernel.fallback\ndef rule(a, b):\n"
    "    b[0] = f(lambda: a[0])  # <--": "outside the function",
    "@kernel.fallback\ndef rule(a, b):  # <--\n    kernel(a, b)": "a fallback cannot recurse",
    "@kernel.fallback\ndef rule(a, b):\n    return NotImplemented  # <--": "cannot give up",
    "@kernel.fallback\ndef rule(b, a):  # <--\n    pass": "takes (a, b)",
    "@kernel.fallback\ndef rule(a, b):  # <--\n    b[0] = WIDE": "more than 256 variants",
    "@kernel.rule(where=lambda m: m > 1)  # <--\ndef rule(a, b): ...": "needs a rule that always",
    "@kernel.fallback\ndef f(a, b): ...\n"
    "@kernel.rule(where=lambda m: m > 1)  # <--\ndef rule(a, b): ...": "'m' is not available",
    "@transform(dtypes=[int])\ndef other(a: In[T]): ...  # <--": "declared with its sizes",
    "K = knob('k', Integer(1, 4), 9)  # <--": "outside",
    "@function\ndef f():  # <--\n    return WIDE\n"
    "@kernel.fallback\ndef rule(a, b):\n    f()": "more than 256 variants",
    "K = knob('k', Switch(), True, static=True)\n@function\ndef f():\n    return K  # <--\n"
    "@kernel.fallback\ndef last(a, b): ...\n@kernel.rule\ndef rule(a, b):\n    K, f()": "both read",
    "transform(dtypes=[int], size=lambda n: n)  # <--": "with a name",
    "def broken(:  # <--": "invalid syntax",
    "import nowhere  # <--": "No module named",
}


def as_rule(body):
    return "@kernel.fallback\ndef rule(a, b):\n" + textwrap.indent(body, "    ")


def error_of(tmp_path, text):
    with pytest.raises(CompileError) as caught:
        compile_tunable(load_library(write_library(tmp_path, text)).transforms(), TARGET)
    return str(caught.value)


@pytest.mark.parametrize(
    ("code", "complaint"), [*((as_rule(k), v) for k, v in IN_A_RULE.items()), *WHOLE.items()]
)
def test_mistakes_are_located(tmp_path, code, complaint):
    text = HEAD + code + "\n"
    marker = "def kernel" if "always" in complaint else "# <--"
    number, line = next((k, s) for k, s in enumerate(text.splitlines(), 1) if marker in s)
    first, excerpt, carets, *_ = error_of(tmp_path, text).splitlines()
    assert first.startswith(f"{tmp_path / 'scan' / '__init__.py'}:{number}: ")
    assert complaint in first
    assert excerpt.strip() == line.strip()
    assert set(carets.strip()) == {"^"}


def test_the_caret_is_under_the_culprit_and_callers_follow(tmp_path):
    helper = "@inline\ndef größe(x):\n    return größe.x + x\n"
    lines = error_of(tmp_path, HEAD + helper + as_rule("b[0] = 1 + größe(a[0])")).splitlines()
    assert lines[1:3] == ["    return größe.x + x", "           ^^^^^^^"]
    assert lines[3].endswith("called from here")
    assert lines[4:] == ["    b[0] = 1 + größe(a[0])", "               ^^^^^^^^^^^"]


X, ONE = ir.Var(INDEX), ir.Const(INDEX, 1)
BIND = ir.Let(binds=(X,), inputs=(ONE,))


@pytest.mark.parametrize(
    "body",
    [
        [ir.Return(inputs=(X,))],
        [ir.Block(ir.Label(), bodies=([BIND],)), ir.Return(inputs=(X,))],
        [BIND, BIND, ir.Return(inputs=(X,))],
        [BIND, ir.Assign(X, inputs=(ONE,)), ir.Return(inputs=(X,))],
        [ir.Return(inputs=(ir.Const(REAL, 1.0),))],
        [ir.Return(inputs=(ir.Op("add", INDEX, (ONE, ir.Const(REAL, 1.0)), INDEX),))],
        [ir.Jump(ir.Label())],
        [BIND],
    ],
)
def test_the_verifier_refuses_malformed_ir(body):
    verify(ir.Function("good", "", (), (INDEX,), [BIND, ir.Return(inputs=(X,))]), 16)
    with pytest.raises(MalformedIR):
        verify(ir.Function("bad", "", (), (INDEX,), body), 16)
