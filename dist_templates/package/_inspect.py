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
    """Makes the call, and returns the rules that it took as text.

    Under each transform, the outermost first, a line gives a rule, how often and at which sizes it
    was taken, and why.
    """
    tallies = np.tile(np.array([0, 2**62, 0, 2**62], np.int64), (len(_manifest.TRACES), 1))
    _core.traced(lambda: function(*arguments, **keywords), tallies)
    by_instance: dict[str, list[tuple[int, str]]] = {}
    taken = [pair for pair in zip(tallies.tolist(), _manifest.TRACES, strict=True) if pair[0][0]]
    for (calls, smallest, largest, _), (instance, rule, when) in sorted(
        taken, key=lambda pair: pair[0][3]
    ):
        times = "once" if calls == 1 else f"{calls:,} times"
        sizes = f"{smallest:,}" if smallest == largest else f"{smallest:,} to {largest:,}"
        line = f"  {rule}: {times}, size {sizes}{f' (when {when})' if when else ''}"
        by_instance.setdefault(instance, []).append((-largest, line))
    lines = [line for name, own in by_instance.items() for _, line in [(0, name), *sorted(own)]]
    return Explanation("\n".join(lines) or "no compiled kernel ran")
