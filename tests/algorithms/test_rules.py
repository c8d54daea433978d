"""Every rule forced in turn, and random configurations, against each transform's reference."""

import random

import numpy as np
import pytest

from pbgen.build.harness import link_harness
from pbgen.build.library import load_library
from pbgen.build.toolchain import Toolchain
from pbgen.compiler.driver import compile_tunable
from pbgen.machine.model import seed_config
from pbgen.machine.targets import runnable_targets
from pbgen.tuner.check import check_instance
from pbgen.tuner.lab import Lab
from support import MACHINE, TARGET

# A lesser target gets each family at its most and at its fewest lanes.
SOME_DTYPES = {
    "sort": ["int64", "int32"],
    "matmul": ["float32", "complex128"],
    "fft": ["float32"],
    "eigen": ["float32"],
    "multigrid": ["float32", "float64"],
    "spectral": ["float32"],  # which calls the FFT
}


@pytest.mark.parametrize("target", runnable_targets(), ids=lambda target: target.name)
def test_every_rule_runs_and_is_right(checked_program, target, monkeypatch):
    program, library = checked_program, load_library()
    if target is not TARGET:
        for family in library.families:
            for transform in family.transforms():
                some = tuple(
                    map(np.dtype, SOME_DTYPES.get(transform.name, SOME_DTYPES[family.name]))
                )
                monkeypatch.setattr(transform, "dtypes", [d for d in some if d in transform.dtypes])
        program = compile_tunable(library.transforms(), target, checked=True)
    rounds = 2 if target is TARGET else 1
    seed, rng = seed_config(program.space, MACHINE), random.Random(0)
    with Lab(program, link_harness(program, Toolchain())) as lab:
        for name in program.space:
            for verdict in check_instance(lab, program.space, name, seed, MACHINE, rounds, rng):
                assert not verdict.failure, (
                    verdict.subject,
                    verdict.failure.spec,
                    verdict.failure.problem,
                )
                assert verdict.exercised or target is not TARGET, (name, verdict.subject)


@pytest.mark.parametrize("wires", [2, 4, 8, 16])
def test_the_comparators_sort_every_sequence_of_zeros_and_ones(wires):
    bitonic = load_library().families[0].module("bitonic")
    values = list(np.arange(2**wires) >> np.arange(wires)[:, None] & 1)
    for i, j in bitonic.merge_exchange(wires):
        values[i], values[j] = values[i] & values[j], values[i] | values[j]
    assert (np.diff(values, axis=0) >= 0).all()
