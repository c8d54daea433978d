"""Time against accuracy for the variable-accuracy examples, on inputs that no tuning saw.

pbgen build examples/clustering --install && pbgen build examples/packing --install
python benchmarks/accuracy.py
"""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pbgen.build.library import load_library
from pbgen.report.bench import alternate

EXAMPLES = Path(__file__).parents[1] / "examples"
INPUTS = 500


def explained(points: np.ndarray, result: Any) -> float:
    centres, labels = result
    return 1 - ((points - centres[labels]) ** 2).sum() / (len(points) * points.var(0).sum())


def excess(weights: np.ndarray, bins: np.ndarray) -> float:
    return (bins.max() + 1) / weights.sum()


def call(function: Any, more: tuple[Any, ...], level: float, first: np.ndarray) -> Any:
    return function(first, *more, accuracy=level)


def report(name: str, metric: Callable[..., float], *more: Any) -> None:
    (transform,) = load_library(EXAMPLES / name).transforms()
    function, accuracy = getattr(importlib.import_module(name), transform.name), transform.accuracy
    rng, size = np.random.default_rng(31415), 3 * transform.training.sizes[1] // 4
    inputs = [
        transform.training.make("typical", rng, size, np.dtype(float))[0] for _ in range(INPUTS)
    ]
    assert accuracy
    calls = {str(x): partial(call, function, more, x) for x in accuracy.levels}
    times = alternate(calls, inputs)
    for level in accuracy.levels:
        values = np.array([metric(x, calls[str(level)](x)) for x in inputs])
        seconds = np.median(times[str(level)])
        print(
            f"{transform.name}, size {size}, level {level}: {seconds * 1e6:.0f} us, "
            f"median {np.median(values):.3f}, met on {accuracy.meets(values, level).mean():.1%}"
        )


if __name__ == "__main__":
    report("clustering", explained, 16)
    report("packing", excess)
