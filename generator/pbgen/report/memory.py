"""Measures the memory that a call takes beyond its inputs and its result, on Linux."""

import multiprocessing
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from pbgen.build.library import Library
from pbgen.report.bench import installed

STATUS = Path("/proc/self/status")


@dataclass(frozen=True)
class Footprint:
    """`prepare` makes the inputs and returns the call."""

    name: str
    prepare: Callable[[], Callable[[], Any]]
    result_bytes: int
    bound_bytes: int


@dataclass(frozen=True)
class Usage:
    name: str
    extra_bytes: int
    bound_bytes: int


def _resident(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", STATUS.read_text())[0]) * 1024


def _report(case: Footprint, pipe: Connection) -> None:
    call = case.prepare()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("VmRSS")
    call()
    pipe.send(max(_resident("VmHWM") - before - case.result_bytes, 0))


def usages(library: Library, match: str = "") -> Iterator[Usage]:
    """Each in a new process, so call this before anything has left scratch behind to reuse."""
    module, context = installed(library), multiprocessing.get_context("fork")
    for family in library.families if STATUS.exists() else ():
        workloads = family.has("workloads") and family.module("workloads")
        footprints = getattr(workloads, "footprints", None)
        for case in footprints(module) if footprints else ():
            if match in f"memory: {case.name}":
                ours, theirs = context.Pipe()
                child = context.Process(target=_report, args=(case, theirs))
                child.start()
                theirs.close()
                yield Usage(case.name, ours.recv(), case.bound_bytes)
                child.join()
