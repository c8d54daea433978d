"""Scratch arrays, and moving whole views."""

import math
from typing import Any

import numpy as np

from pbgen.compiler import ir
from pbgen.compiler.builder import current
from pbgen.compiler.types import INDEX, pointer, scalar
from pbgen.compiler.values import Value, apply
from pbgen.compiler.views import View, as_index, dense_view, is_unit
from pbgen.errors import CompileError
from pbgen.lang.decorators import inline
from pbgen.lang.vectors import lanes, load, splat, store

STACK_BYTES = 1024


def scratch(dtype: Any, *shape: Any) -> View:
    """An uninitialised dense array that lasts until its function returns. Tasks may share it."""
    builder, element = current(), scalar(dtype)
    shape = tuple(map(as_index, shape))
    if not shape:
        raise CompileError("scratch() takes a dtype and then the shape")
    count = math.prod(shape)
    if any(region.repeats for region in builder.region.lineage()):
        raise CompileError("scratch would pile up in this loop; take it before, or in a @function")
    if type(count) is int and 0 < count * element.dtype.itemsize <= STACK_BYTES:
        bytes_ = count * element.dtype.itemsize
        address = Value(builder.hoist(ir.Op("stack", element, (), pointer(dtype), bytes_)))
    else:
        address = apply("scratch", element, math.prod(shape[:-1]), shape[-1])
        builder.emit(ir.Unwind())
    return _fresh(address, shape)


def lasting(dtype: Any, *shape: Any) -> View:
    """An uninitialised dense array that a @cached function may return."""
    builder, shape = current(), tuple(map(as_index, shape))
    if not shape:
        raise CompileError("lasting() takes a dtype and then the shape")
    if builder.host.record is None or builder.region.lineage()[-1].is_task:
        raise CompileError("only a @cached function can take a lasting array, and not in a task")
    sizes = math.prod(shape[:-1]), shape[-1], scalar(dtype).dtype.itemsize
    address = apply("lasting", INDEX, builder.host.record, *sizes, result=pointer(dtype))
    builder.emit(ir.Unwind())
    return _fresh(address, shape)


def _fresh(address: Value, shape: tuple[Any, ...]) -> View:
    if current().host.checked:
        junk = np.array(-0x5A5A5A5A5A5A5A5B).astype(address.dtype)[()]
        fill(
            dense_view(address, (math.prod(shape),)), np.nan if address.dtype.kind in "fc" else junk
        )
    return dense_view(address, shape)


@inline
def copy(src: View, dst: View) -> None:
    """Copies between views of one shape. They may overlap only by being the same."""
    if src.ndim > 1:
        for row in range(len(src)):
            copy(src[row], dst[row])
        return
    length, width = len(src), lanes(src.dtype)
    if (
        is_unit(src.strides[0])
        and is_unit(dst.strides[0])
        and src.dtype.kind not in "bc"
        and length >= width
    ):
        for i in range(0, length - width, width):
            store(dst, i, load(src, i))
        store(dst, length - width, load(src, length - width))
    else:
        for i in range(length):
            dst[i] = src[i]


@inline
def fill(dst: View, value: Any) -> None:
    """Sets every element of a view."""
    if dst.ndim > 1:
        for row in range(len(dst)):
            fill(dst[row], value)
        return
    length, width = len(dst), lanes(dst.dtype)
    if is_unit(dst.strides[0]) and dst.dtype.kind not in "bc" and length >= width:
        vector = splat(value, dst.dtype)
        for i in range(0, length - width, width):
            store(dst, i, vector)
        store(dst, length - width, vector)
    else:
        for i in range(length):
            dst[i] = value
