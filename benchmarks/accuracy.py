"""Time against accuracy for the variable-accuracy examples, on inputs that no tuning saw.

pbgen build examples/clustering --install && pbgen build examples/packing --install
python benchmarks/accuracy.py
"""

import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pbgen.build.library import load_library

EXAMPLES = Path(__file__).parents[1] / "examples"
INPUTS = 500


def explained(points: np.ndarray, result: Any) -> float:
    centres, labels = result
    return 1 - ((points - centres[labels]) ** 2).sum() / (len(points) * points.var(0).sum())


def excess(weights: np.ndarray, bins: np.ndarray) -> float:
    return (bins.max() + 1) / weights.sum()


def report(name: str, metric: Callable[..., float], *more: Any) -> None:
    (transform,) = load_library(EXAMPLES / name).transforms()
    function, accuracy = getattr(importlib.import_module(name), transform.name), transform.accuracy
    rng, size = np.random.default_rng(31415), 3 * transform.training.sizes[1] // 4
    inputs = [
        transform.training.make("typical", rng, size, np.dtype(float))[0] for _ in range(INPUTS)
    ]
    assert accuracy
    for level in accuracy.levels:
        start = time.perf_counter()
        results = [function(x, *more, accuracy=level) for x in inputs]
        seconds = (time.perf_counter() - start) / INPUTS
        values = np.array(list(map(metric, inputs, results)))
        print(
            f"{transform.name}, size {size}, level {level}: {seconds * 1e6:.0f} us, "
            f"median {np.median(values):.3f}, met on {accuracy.meets(values, level).mean():.1%}"
        )


if __name__ == "__main__":
    report("clustering", explained, 16)
    report("packing", excess)
