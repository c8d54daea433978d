"""The instruction sets that the vector layer is written for."""

import platform
from dataclasses import dataclass

from archspec import cpu


@dataclass(frozen=True)
class Target:
    name: str
    architectures: tuple[str, ...]  # as platform.machine() spells them; none means any
    features: tuple[str, ...]  # as both -m options and __builtin_cpu_supports spell them
    vector_bytes: int
    vector_registers: int
    compress_store: bool = False
    alternating_fma: bool = False
    fma: bool = True  # otherwise the C library may have to emulate it

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(f"-m{feature}" for feature in self.features)

    def fits_architecture(self) -> bool:
        return not self.architectures or platform.machine() in self.architectures

    def runs_here(self) -> bool:
        present = {"bmi" if name == "bmi1" else name for name in cpu.host().features}
        return self.fits_architecture() and present.issuperset(self.features)


_AVX2 = ("popcnt", "avx", "avx2", "fma", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl")

TARGETS = {
    target.name: target
    for target in (  # the best first
        Target("avx512", ("x86_64",), _AVX512, 64, 32, compress_store=True, alternating_fma=True),
        Target("avx2", ("x86_64",), _AVX2, 32, 16, alternating_fma=True),
        Target("neon", ("aarch64", "arm64"), (), 16, 32),
        Target("portable", (), (), 16, 16, fma=False),
    )
}


def runnable_targets() -> list[Target]:
    """Those that this machine can run, the best first."""
    return [target for target in TARGETS.values() if target.runs_here()]


def cpu_name() -> str:
    return f"{cpu.brand_string() or platform.machine()} ({cpu.host().name})"
