"""Each mistake is reported at the line marked `# <--`, with its region."""

import pytest

from pbgen.compiler.driver import compile_tunable
from pbgen.errors import CompileError
from support import TARGET, family_from

HEAD = """
@transform(dtypes=[np.float64])
def f(a: Annotated[In[T], m, n], b: Annotated[Out[T], m, n]): ...
"""
BASE = "@f.cell(priority=-1)\ndef base(b, i, j):\n    b[i, j] = 0\n"


def rule(*lines, options="", names="a, b, i, j"):
    return f"@f.cell({options})\ndef own({names}):\n" + "".join(f"    {line}\n" for line in lines)


MISTAKES = [
    (rule("b[i, j] = a[i, j - 1]  # <--"),
     "no rule computes b[0:m, 0:1]: there own would read a[i, j - 1], outside a[0:m, 0:n]"),
    (rule("b[i, j] = sum(a[i : i + 3, j])  # <--"),
     "b[m - 2:m, 0:n]: there own would read a[i:i + 3, j]"),
    (rule("b[i, 2 * j] = 1  # <--"), "no rule computes all of b[0:m, 0:n]"),
    (rule("b[i, j] = 1  # <--", options="where=lambda j, n: j < n // 2"),
     "computes b[0:m, n // 2:n]"),
    (rule("b[i, j] = 1  # <--", options="where=lambda a, i, j: a[i, j] > 0"), "lower priority"),
    (rule("b[i, j] = a[i, j + n]  # <--") + BASE, "a[i, j + n] lies outside a[0:m, 0:n] wherever"),
    (rule("b[i, n] = 1  # <--", names="b, i") + BASE, "applies to no cell of b[0:m, 0:n]"),
    (rule("b[i, j] = b[i, j] + 1  # <--"),
     "a cycle in b[0:m, 0:n]: b[i, j] needs b[i, j], but a cell"),
    (rule("x = b[i - 1, j]", "b[i, j] = x + b[i + 1, j]  # <--") + BASE,
     "needs b[i + 1, j], but no order"),
    (rule("b[i, j] = sum(b[i])  # <--"), "a cycle in b"),
    ("f.intermediate('c', m, n)\n"
     + rule("b[i, j] = c[i, j]",
     "c[i, j] = b[i, j]  # <--", names="b, c, i, j"),
     "reads back its own cell"),
    (rule("if a[i, j] > 0:", "    b[i, j] = 1  # <--"), "b[i, j] is not written on every path"),
    (rule("b[i, int(a[i, j])] = 1  # <--"), "affine function"),
    (rule("b[i + j, 0] = 1  # <--"), "must tell the indices apart"),
    (rule("a[i, j] = 1  # <--"), "writes Out and intermediate arrays"),
    (rule("b.T[j, i] = 1  # <--"), "by indexing them"),
    (rule("fill(b[i, 1:], 0)  # <--", names="b, i"), "fills whole axes"),
    (rule("b[i, j] = a[i, jj]  # <--"), "'jj' is not defined; did you mean 'j'?"),
    (rule("for j in range(n):", "    if a[i, j] > 0:", "        b[i, j] = 1  # <--",
          names="a, b, i"),
     "not written on every path"),
    (rule("for j in range(n):", "    b[i, j] += 1  # <--", names="b, i"), "a cycle in b"),
    (rule("b[:, :] = 2 * a  # <--", names="a, b"), "a view has no arithmetic"),
    (rule("b[i, j] = np.sinc(a[i, j])  # <--"), "no sinc(); if C has"),
    (rule("b[i, j] = np.ones(3)[i]  # <--"), "compile-time indices only"),
    (rule("b[i, j] = i  # <--"), "expected float64, not int64"),
    (rule("try:  # <--", "    pass", "finally:", "    pass"),
     "no Try construct; test the condition"),
    ("@f.cell\ndef own(aa, b, i, j):  # <--\n    b[i, j] = 1",
     "'aa' is not an array, a size, or an index"),
    ("@f.cell\ndef own(a, i):  # <--\n    pass", "writes no cell"),
    ("f.intermediate('c', Size('q'))  # <--\n" + BASE, "q is neither a size nor an int parameter"),
    ("f.intermediate('a', n)  # <--", "'a' cannot be the name"),
    ("f.intermediate('c', n * m)  # <--", "only by a whole number"),
    ("f.intermediate('c', n, ghost='mirror')  # <--", "ghost cells are 'edge'"),
    (rule("for _ in for_enough():  # <--", "    pass", "b[i, j] = 0"), "has no Accuracy"),
    ("@external('none.c')\ndef g(x: float) -> float: ...  # <--", "there is no file"),
    ("@external()\ndef g(x) -> float: ...  # <--", "a C function takes real numbers"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "complaint"), MISTAKES, ids=[text for _, text in MISTAKES])
def test_mistakes_are_located(tmp_path, code, complaint):
    with pytest.raises(CompileError) as caught:
        compile_tunable([family_from(tmp_path, HEAD + code).f], TARGET)
    first, excerpt, *_ = str(caught.value).splitlines()
    assert complaint in first and first.startswith(str(tmp_path))
    assert excerpt.endswith("# <--")
