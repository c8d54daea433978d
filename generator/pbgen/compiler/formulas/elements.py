"""Arithmetic on several elements at once. A complex element is a pair of neighbouring lanes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pbgen.compiler.complexes import real_dtype
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.codelets import Node
from pbgen.compiler.types import Type
from pbgen.compiler.values import Value, apply, constant, stage
from pbgen.errors import CompileError
from pbgen.lang.vectors import multiply_add, multiply_pairs, pair_parts, swap_pairs


@dataclass(frozen=True)
class Elements(Settled):
    dtype: np.dtype
    count: int  # one, or a whole register's
    sign: Any = 1  # of i, in constants

    @property
    def parts(self) -> int:
        return 1 + (self.dtype.kind == "c")

    @property
    def type(self) -> Type:
        width = self.count * self.parts
        return Type("vector" if width > 1 else "scalar", real_dtype(self.dtype), width)

    def _real(self, address: Value) -> Value:
        return address.astype(self.type.dtype)

    def load(self, address: Value) -> Value:
        loaded = apply("load", self.type, self._real(address), 0)
        return (
            apply("held", self.type, loaded) if self.count > 1 and self.type.bits >= 32 else loaded
        )

    def store(self, address: Value, value: Value) -> None:
        apply("store", self.type, self._real(address), 0, value)

    def times(self, x: Value, address: Value, is_shared: bool) -> Value:
        """By the elements at `address`; or all by the one there."""
        if is_shared:
            real = self._real(address)
            factors = [apply("load", self.type.element, real, k) for k in range(self.parts)]
        else:
            factors = [*pair_parts(self.load(address))] if self.parts == 2 else [self.load(address)]
        return multiply_pairs(x, *factors) if self.parts == 2 else x * factors[0]

    def imaginary(self, size: float) -> Value:
        """What makes a swapped element into the element times `size` i."""
        pair = (constant(part, self.type.element) for part in (-size, size))
        return apply("constants", self.type, attribute=tuple(pair) * self.count)

    def constants(self, steps: list[Node]) -> dict[float, Value]:
        """The imaginary ones, by size, to be computed before any loop."""
        sizes = dict.fromkeys(abs(node.factor.imag) for node in steps if node.factor.imag)
        if sizes and self.parts == 1:
            raise CompileError(f"this formula has complex entries, and the views hold {self.dtype}")
        return {size: self.imaginary(size) * self.sign for size in sizes}

    def compute(self, node: Node, values: dict[Any, Value]) -> Value:
        """`values` has the earlier nodes and the constants."""
        factor, second = node.factor.real or node.factor.imag, values[node.second]
        size: Any = abs(factor)
        if not size:
            return stage(0, self.type)
        if node.factor.imag:
            if (node.second, 1j) not in values:
                values[node.second, 1j] = swap_pairs(second)
            second, size = values[node.second, 1j], values[size]
        elif self.dtype.kind in "iu":
            if size % 1:
                raise CompileError(f"this formula has fractions, and the views hold {self.dtype}")
            if size > min(np.iinfo(self.dtype).max, 2**53 - 1):
                raise CompileError(f"this formula has a factor that is too large for {self.dtype}")
            size = int(size)
        if not node.first:
            return (-second if factor < 0 else second) * size
        if not isinstance(size, Value) and size == 1:
            return values[node.first] - second if factor < 0 else values[node.first] + second
        return multiply_add(-second if factor < 0 else second, size, values[node.first])
