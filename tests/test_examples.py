"""Each library in examples/ builds, and is right by a reference that it does not hold."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import hadamard

from support import import_from, pbgen, unpacked

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def built(tmp_path, monkeypatch):
    def build(name):
        monkeypatch.chdir(tmp_path)
        pbgen("build", EXAMPLES / name, "--effort", "model")
        return import_from(unpacked(), name)

    return build


@pytest.fixture
def rng():
    return np.random.default_rng(12345)


def test_rolling_sum(built, rng):
    a = rng.integers(-99, 99, 10**6)
    assert np.array_equal(built("rolling").rolling_sum(a), np.cumsum(a))


def test_hadamard(built, rng):
    lib = built("hadamard")
    for bits in range(12):
        x = rng.integers(-99, 99, 2**bits, np.int32)
        assert np.array_equal(lib.wht(x), hadamard(2**bits) @ x)
    x = rng.integers(-99, 99, (512, 1024)).astype(float)
    assert np.array_equal(
        lib.wht(x.ravel()), (hadamard(512, float) @ x @ hadamard(1024, float)).ravel()
    )
    with pytest.raises(ValueError, match="power of two"):
        lib.wht(np.ones(3000))


def test_convolution(built, rng):
    lib = built("convolution")
    for shape, taps in (((40, 300), 7), ((5, 5), 5), ((300, 33), 1), ((70, 90), 30)):
        image, weights = rng.random(shape), rng.random(taps)
        expected = np.einsum(
            "ijpq,p,q", sliding_window_view(image, (taps, taps)), *[weights[::-1]] * 2
        )
        assert np.allclose(lib.convolve(image, weights), expected, rtol=1e-13)
    assert lib.convolve(np.ones((2, 9)), np.ones(4)).shape == (0, 6)


def test_diffusion(built, rng):
    lib = built("diffusion")
    for shape, steps in (((30, 120, 45), 13), ((1, 2, 3), 2), ((9, 9, 9), 0)):
        start = rng.random(shape)
        u, inside = start.copy(), (slice(1, -1),) * 3
        for _ in range(steps):
            around = sum(np.roll(u, step, axis) for step in (1, -1) for axis in range(3))
            u[inside] += 0.1 * (around - 6 * u)[inside]
        assert np.allclose(lib.diffuse(start, steps, 0.1), u, rtol=1e-12)
    with pytest.raises(ValueError, match="no rule computes"):
        lib.diffuse(start, -1, 0.1)


def test_kmeans_meets_its_levels_on_fresh_inputs(built, rng):
    lib = built("clustering")

    def explained(level, **options):
        size = rng.integers(512, 2048)
        points = rng.random((size, 2))
        centres, labels = lib.kmeans(points, 16, accuracy=level, **options)
        return 1 - ((points - centres[labels]) ** 2).sum() / (size * points.var(0).sum())

    for level in (0.8, 0.9, 0.92, 0.93):
        assert np.mean([explained(level) >= level for _ in range(200)]) > 0.85
    assert all(explained(0.8, verify=True) >= 0.8 for _ in range(300))
    with pytest.raises(ValueError, match="none reaches"):
        explained(0.99)


def test_bin_packing_meets_its_levels_on_fresh_inputs(built, rng):
    lib = built("packing")

    def excess(level):
        weights = rng.uniform(0.05, 0.7, rng.integers(1024, 8192))
        loads = np.bincount(lib.pack(weights, accuracy=level), weights)
        assert loads.max() <= 1 + 1e-9
        return len(loads) / weights.sum()

    for level in (1.4, 1.2, 1.1, 1.03):
        assert np.mean([excess(level) <= level for _ in range(200)]) > 0.85
    with pytest.raises(ValueError, match="from 0 to 1"):
        lib.pack([0.5, np.nan])


def test_minigmg_converges_to_the_solution_by_fourier_modes(built, rng):
    lib, f = built("minigmg"), rng.standard_normal((16, 16, 16))
    c = np.cos(2 * np.pi * np.arange(16) / 16)
    c2 = 2 * c * c - 1
    symbols = {
        7: (2 - 2 * c, np.ones(16)),
        13: (5 / 2 - 8 / 3 * c + c2 / 6, np.ones(16)),
        27: (2 - 2 * c, (5 + c) / 6),
        125: ((4770 - 3840 * c - 930 * c2) / 3780, (2358 + 1376 * c + 46 * c2) / 3780),
    }
    for points, (d, m) in symbols.items():
        symbol = sum(np.einsum("i,j,k", *np.roll([d, m, m], k, 0)) for k in range(3))
        u = np.zeros_like(f)
        for _ in range(16):
            u = getattr(lib, f"v_cycle_{points}")(u, f, 0.02)
        assert np.allclose(u, np.fft.ifftn(np.fft.fftn(f) / (symbol + 0.02)), rtol=0, atol=1e-6)
