"""`pbgen check` under sanitizers and emulation passes a right library, and finds planted faults."""

import platform
import shutil

import pytest

from support import PREFIX_SUM, pbgen, write_library

FAULTS = {
    "address": "b.moved(1)[n - 1] = 0",
    "undefined": "b[0] = shifted(a)",
    "thread": "for k in parallel_range(64):\n        for i in range(20000):\n            b[0] += 1",
}
FAULTY_RULE = """

@external("shifted.c")
def shifted(a: In[np.int64]) -> int: ...


@prefix_sum.rule(where=lambda n: n > 1)
def faulty(a, b):
    {}
"""
SHIFTED = "#include <stdint.h>\nint64_t shifted(int64_t *a) { return 1L << (a[0] | 64); }"
FOREIGN = {"x86_64": ("neon", "aarch64"), "aarch64": ("avx2", "x86_64")}[platform.machine()]


@pytest.mark.parametrize("sanitizer", FAULTS)
def test_a_sanitizer_finds_its_kind_of_fault(tmp_path, sanitizer):
    right = write_library(tmp_path / "right")
    assert "none failed" in pbgen("check", right, "--sanitize", sanitizer, "--rounds", 1)
    wrong = write_library(tmp_path / "wrong", PREFIX_SUM + FAULTY_RULE.format(FAULTS[sanitizer]))
    (wrong / "scan" / "shifted.c").write_text(SHIFTED)
    output = pbgen("check", wrong, "--sanitize", sanitizer, "--rounds", 1, fails=True)
    assert "faulty" in output and "ended its process" in output


@pytest.mark.skipif(
    not all(map(shutil.which, (f"qemu-{FOREIGN[1]}", f"{FOREIGN[1]}-linux-gnu-gcc"))),
    reason="needs qemu-user and a cross-compiler",
)
def test_the_other_architecture_is_checked_in_emulation(tmp_path):
    library = write_library(tmp_path / "right")
    assert "none failed" in pbgen("check", library, "--target", FOREIGN[0], "--rounds", 1)
    wrong = write_library(tmp_path / "wrong", PREFIX_SUM + "        b[i] += i // 40\n")
    assert "differs" in pbgen("check", wrong, "--target", FOREIGN[0], "--rounds", 1, fails=True)
