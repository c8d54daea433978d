"""Matrix products. transforms.py says what is computed; importing a module adds its rules."""

from . import (
    axpys,
    conversion,
    dots,
    model,
    packed,
    shapes,
    splitting,
    stacks,
    strassen,
    symmetric,
    unpacked,
)
from .transforms import gemm, matmul, normwise_product, packed_product, product

__all__ = [
    "axpys", "conversion", "dots", "gemm", "matmul", "model", "normwise_product", "packed",
    "packed_product", "product", "shapes", "splitting", "stacks", "strassen", "symmetric",
    "unpacked",
]  # fmt: skip
