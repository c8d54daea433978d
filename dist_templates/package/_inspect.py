"""Shows how this build was tuned, and what a call does with it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _manifest


class Explanation(str):
    """Text that an interactive prompt shows as it is."""

    def __repr__(self) -> str:
        return str(self)


def show_config() -> None:
    """Prints the machine that this build is for, the threads in use, and the tuned choices."""
    print(_manifest.SUMMARY)
    print(f"Threads in use: {_core.get_num_threads()}")


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Explanation:
    """Makes the call, and returns the rules that it took as text, the outermost first.

    Each line has a transform, its rule, how often and at which sizes it was taken, and why.
    """
    tallies = np.tile(np.array([0, 2**62, 0, 2**62], np.int64), (len(_manifest.TRACES), 1))
    _core.traced(lambda: function(*arguments, **keywords), tallies)
    taken = [
        (row, case) for row, case in zip(tallies.tolist(), _manifest.TRACES, strict=True) if row[0]
    ]
    taken.sort(key=lambda pair: pair[0][3])
    depths = sorted({row[3] for row, _ in taken})
    lines = []
    for (calls, smallest, largest, depth), (instance, rule, when) in taken:
        times = "once" if calls == 1 else f"{calls:,} times"
        sizes = f"{smallest:,}" if smallest == largest else f"{smallest:,} to {largest:,}"
        reason = f" (when {when})" if when else ""
        lines.append(
            f"{'  ' * depths.index(depth)}{instance}: {rule}, {times}, size {sizes}{reason}"
        )
    return Explanation("\n".join(lines) or "no compiled kernel ran")
