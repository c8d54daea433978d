"""Every operation of the IR: its signature, its effect, and its spelling in C.

A signature names each operand with a letter, in terms of the operation's subject type:

    x  the subject itself      e  its element     p  a pointer to its element
    c  its bool or mask        n  integers of its width and lanes
    i  an index                b  a bool          ?  anything

A spelling is a format string over the operands, `t` (the subject's C type), `s` (its suffix in the
vector layer), `r` (the result's C type) and `a` (the operation's attribute).
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from pbgen.compiler.types import BOOL, INDEX, Type, pointer
from pbgen.errors import CompileError


@dataclass(frozen=True)
class Operation:
    operands: str
    result: str
    spelling: str
    kinds: str = "scalar vector"  # of the subject
    elements: str = "iuf"  # the subject's dtype kinds
    effect: Literal["pure", "reads", "acts"] = "pure"
    in_layer: bool = False  # vectors go through the vector layer, which has whole registers only
    vector_spelling: str | None = None


def _comparison(name: str, symbol: str) -> Operation:
    in_layer = f"pb_{name}_{{s}}({{0}}, {{1}})"
    spelling = f"{{0}} {symbol} {{1}}"
    return Operation("xx", "c", spelling, "scalar vector pointer", "biufc", "pure", True, in_layer)


def _layer(
    name: str,
    operands: str,
    result: str,
    kinds: str = "vector",
    elements: str = "iuf",
    effect: Literal["pure", "reads", "acts"] = "pure",
) -> Operation:
    arguments = ", ".join(f"{{{k}}}" for k in range(len(operands)))
    return Operation(
        operands, result, f"pb_{name}_{{s}}({arguments})", kinds, elements, effect, True
    )


_ANY = "scalar vector"
_LOGIC = "scalar vector mask"

OPERATIONS = {
    "add": Operation("xx", "x", "{0} + {1}"),
    "subtract": Operation("xx", "x", "{0} - {1}"),
    "multiply": Operation("xx", "x", "{0} * {1}"),
    "divide": Operation("xx", "x", "{0} / {1}", elements="f"),
    "negate": Operation("x", "x", "-{0}"),
    "floordiv": _layer("floordiv", "xx", "x", "scalar", "iu"),
    "mod": _layer("mod", "xx", "x", "scalar", "iu"),
    "and": Operation("xx", "x", "{0} & {1}", _LOGIC, "biu"),
    "or": Operation("xx", "x", "{0} | {1}", _LOGIC, "biu"),
    "xor": Operation("xx", "x", "{0} ^ {1}", _LOGIC, "biu"),
    "invert": Operation("x", "x", "~{0}", _LOGIC, "iu"),
    "not": Operation("b", "b", "!{0}", "scalar", "b"),
    "shift_left": Operation("xe", "x", "{0} << {1}", elements="iu"),
    "shift_right": Operation("xe", "x", "{0} >> {1}", elements="iu"),
    "bit_length": Operation("x", "i", "pb_bit_length({0})", "scalar", "u"),
    "bit_count": Operation("x", "i", "(int64_t)__builtin_popcountll({0})", "scalar", "u"),
    "less": _comparison("lt", "<"),
    "at_most": _comparison("le", "<="),
    "equal": _comparison("eq", "=="),
    "unequal": _comparison("ne", "!="),
    "select": Operation(
        "cxx", "x", "{0} ? {1} : {2}", "scalar vector pointer", "biuf", "pure", True,
        "pb_select_{s}({0}, {1}, {2})",
    ),
    "min": _layer("min", "xx", "x", _ANY),
    "max": _layer("max", "xx", "x", _ANY),
    "sqrt": _layer("sqrt", "x", "x", _ANY, "f"),
    "fma": _layer("fma", "xxx", "x", _ANY, "f"),
    "alternating_fma": _layer("alternating_fma", "xxx", "x", "vector", "f"),
    "convert": Operation(
        "x", "?", "({r}){0}", "scalar vector pointer", "biufc",
        vector_spelling="__builtin_convertvector({0}, {r})",
    ),
    "reinterpret": Operation("x", "?", "PB_BITCAST({r}, {t}, {0})", vector_spelling="({r}){0}"),
    # Memory
    "offset": Operation("pi", "p", "{0} + {1}", "scalar", "biufc"),
    "load": Operation(
        "pi", "x", "{0}[{1}]", _ANY, "biuf", "reads", vector_spelling="PB_LOAD({t}, {0} + {1})"
    ),
    "store": Operation(
        "pix", "", "{0}[{1}] = {2}", _ANY, "biuf", "acts",
        vector_spelling="PB_STORE({t}, {0} + {1}, {2})",
    ),
    "load_first": _layer("load_first", "pix", "x", effect="reads"),
    "store_first": _layer("store_first", "pix", "", effect="acts"),
    "store_where": _layer("store_where", "pxc", "", effect="acts"),
    "gather": _layer("gather", "pn", "x", effect="reads"),
    "prefetch": Operation("p", "", "__builtin_prefetch({0})", "scalar", "biufc", "acts"),
    "table": Operation("", "p", "{a}", "scalar"),
    "data": Operation("", "p", "({t} *){a}", "scalar"),
    # Lanes
    "splat": Operation("e", "x", "{0} - ({t}){{0}}", "vector"),
    "constants": Operation("", "x", "(({t}){{{a}}})", "vector"),
    "lane": Operation("xi", "e", "{0}[{1}]", "vector"),
    "shuffle": Operation("xx", "x", "PB_SHUFFLE({n}, {0}, {1}, {a})", "vector"),
    "held": Operation("x", "x", "PB_HELD({t}, {0})", "vector", in_layer=True),
    "partition": _layer("partition", "xc", "x"),
    "rotate": _layer("rotate", "xi", "x"),
    "bits": Operation("x", "i", "(int64_t)pb_bits_{s}({0})", "mask"),
    # The runtime
    "workers": Operation("", "i", "ctx->workers", "scalar", effect="reads"),
    "depth": Operation("", "i", "ctx->depth", "scalar", effect="reads"),
    "descend": Operation("i", "", "ctx->depth += {0}", "scalar", effect="acts"),
    "checkpoint": Operation("", "", "pb_checkpoint(ctx)", "scalar", effect="acts"),
    "trace": Operation("ii", "", "pb_trace(ctx, {0}, {1})", "scalar", effect="acts"),
    "scratch": Operation(
        "ii", "p", "pb_scratch(ctx, {0}, {1}, sizeof({t}))", "scalar", "biufc", "acts"
    ),
    "stack": Operation("", "p", "__builtin_alloca_with_align({a}, 512)", "scalar", "biufc", "acts"),
    "recall": Operation("pii", "p", "pb_recall(ctx, {0}, {1}, {2})", "scalar", effect="acts"),
    "recalled": Operation("pi", "?", "({r}){0}[{1}]", "scalar", effect="reads"),
    "lasting": Operation(
        "piii", "?", "pb_lasting(ctx, {0}, {1}, {2}, {3})", "scalar", effect="acts"
    ),
    "publish": Operation("p", "", "pb_publish({0})", "scalar", effect="acts"),
}  # fmt: skip

FRAMED = ("scratch", "recall")  # what these give lasts until the function returns


@cache
def type_of(letter: str, subject: Type) -> Type | None:
    """The type that a letter of a signature stands for, if it stands for one."""
    match letter:
        case "x":
            return subject
        case "e":
            return subject.element
        case "p":
            return pointer(subject.dtype)
        case "c":
            return subject.condition
        case "n":
            return Type("vector", subject.condition.dtype, subject.lanes)
    return {"i": INDEX, "b": BOOL}.get(letter)


@cache
def check(name: str, subject: Type, operands: tuple[Type, ...], vector_bytes: int) -> None:
    """Refuses an operation on types that it is not defined for."""
    operation = OPERATIONS[name]
    if subject.kind not in operation.kinds or subject.dtype.kind not in operation.elements:
        raise CompileError(f"'{name}' is not defined for {subject}")
    whole = subject.bits >= 32 and subject.bits * subject.lanes == 8 * vector_bytes
    if operation.in_layer and subject.kind == "vector" and not whole:
        raise CompileError(
            f"'{name}' needs a whole register of 32- or 64-bit lanes, not a {subject}"
        )
    for letter, given in zip(operation.operands, operands, strict=True):
        if given != (expected := type_of(letter, subject)):
            raise CompileError(f"'{name}' on {subject} expects {expected}, not {given}")
