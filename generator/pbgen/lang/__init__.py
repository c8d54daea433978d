"""All that a library's author imports. docs/language.md describes it."""

from pbgen.compiler.complexes import Complex, real_dtype
from pbgen.compiler.declarations import Rule, Seed
from pbgen.compiler.domains import Enum, Float, Integer, LogInteger, Permutation, PowerOfTwo, Switch
from pbgen.compiler.signature import ComplexT, MayBe, RealT, T
from pbgen.compiler.sizes import Ghost, Size
from pbgen.compiler.training import Accuracy, Training
from pbgen.compiler.views import View
from pbgen.lang.annotations import STRIDED, In, InOut, Mask, Out, Scalar, Static, Vector
from pbgen.lang.control import (
    checkpoint,
    for_enough,
    parallel,
    parallel_range,
    part,
    tasks,
    uninterrupted,
    unroll,
    workers,
)
from pbgen.lang.decorators import (
    accuracy_variable,
    cached,
    external,
    function,
    inline,
    knob,
    transform,
)
from pbgen.lang.memory import copy, fill, lasting, scratch
from pbgen.lang.vectors import (
    count,
    first_lane,
    fma,
    fma_lane,
    gather,
    has_compress_store,
    lane_numbers,
    lanes,
    largest,
    load,
    load_first,
    maximum,
    minimum,
    multiply_add,
    multiply_pairs,
    order,
    pair_parts,
    partition,
    prefetch,
    reduce_lanes,
    registers,
    rotate,
    select,
    shuffle,
    smallest,
    splat,
    sqrt,
    store,
    store_first,
    store_where,
    swap_pairs,
    transpose,
)
from pbgen.machine.record import Machine

__all__ = [
    "STRIDED", "Accuracy", "Complex", "ComplexT", "Enum", "Float", "Ghost", "In", "InOut",
    "Integer", "LogInteger", "Machine", "Mask", "MayBe", "Out", "Permutation", "PowerOfTwo",
    "RealT", "Rule", "Scalar", "Seed", "Size", "Static", "Switch", "T", "Training", "Vector",
    "View", "accuracy_variable", "cached", "checkpoint", "copy", "count", "external", "fill",
    "first_lane", "fma", "fma_lane", "for_enough", "function", "gather", "has_compress_store",
    "inline", "knob", "lane_numbers", "lanes", "largest", "lasting", "load", "load_first",
    "maximum", "minimum", "multiply_add", "multiply_pairs", "order", "pair_parts", "parallel",
    "parallel_range", "part", "partition", "prefetch", "real_dtype", "reduce_lanes", "registers",
    "rotate", "scratch", "select", "shuffle", "smallest", "splat", "sqrt", "store", "store_first",
    "store_where", "swap_pairs", "tasks", "transform", "transpose", "uninterrupted", "unroll",
    "workers",
]  # fmt: skip
