"""Times `poisson` beside hypre's PFMG inside CG, which runs on one MPI process a core.

    python benchmarks/hypre.py PREFIX

PREFIX has bin/mpiexec and lib/libHYPRE.so; mpi4py must be installed. Both sides count set-up and
solving. hypre is given its matrix ready assembled, and the best of several settings counts.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from pbgen.build.library import load_library

RED_BLACK, JACOBI = 2, 1
SETTINGS = list(product((RED_BLACK, JACOBI), (1, 2), (1, 0)))  # smoother, sweeps, skipping
ROUNDS = 3


class Hypre:
    def __init__(self, prefix: Path) -> None:
        mpi = import_module("mpi4py.MPI")
        self.world, self.library = mpi.COMM_WORLD, ctypes.CDLL(str(prefix / "lib/libHYPRE.so"))
        self.library.HYPRE_Initialize()

    def __call__(self, name: str, *arguments: Any) -> None:
        own = (x.ctypes if isinstance(x, np.ndarray) else x for x in arguments)
        if getattr(self.library, f"HYPRE_Struct{name}")(*own):
            raise RuntimeError(f"HYPRE_Struct{name} failed")

    def new(self, kind: str, *arguments: Any) -> ctypes.c_void_p:
        world = [ctypes.c_void_p(self.world.handle)] * (kind != "Stencil")
        self(f"{kind}Create", *world, *arguments, ctypes.byref(handle := ctypes.c_void_p()))
        return handle


def assemble(hypre: Hypre, f: np.ndarray, stencil: np.ndarray) -> list[Any]:
    """This process's slab of the symmetric matrix, of f, and of the solution."""
    own = np.array_split(np.arange(len(f)), hypre.world.size)[hypre.world.rank]
    corners = (own[0], *[0] * (f.ndim - 1)), (own[-1], *(n - 1 for n in f.shape[1:]))
    box = [np.array(corner[::-1], np.int32) for corner in corners]
    grid, pattern = hypre.new("Grid", f.ndim), hypre.new("Stencil", f.ndim, f.ndim + 1)
    hypre("GridSetExtents", grid, *box)
    hypre("GridAssemble", grid)
    for entry, offset in enumerate(np.eye(f.ndim + 1, f.ndim, -1, np.int32)):
        hypre("StencilSetElement", pattern, entry, -offset)
    matrix, entries = hypre.new("Matrix", grid, pattern), np.arange(f.ndim + 1, dtype=np.int32)
    hypre("MatrixSetSymmetric", matrix, 1)
    hypre("MatrixInitialize", matrix)
    hypre("MatrixSetBoxValues", matrix, *box, len(entries), entries, stencil[own])
    hypre("MatrixAssemble", matrix)
    vectors = [hypre.new("Vector", grid) for _ in range(2)]
    for vector in vectors:
        hypre("VectorInitialize", vector)
        hypre("VectorSetBoxValues", vector, *box, f[own])
        hypre("VectorAssemble", vector)
    return [matrix, *vectors]


def solve(hypre: Hypre, system: list[Any], setting: tuple[int, ...]) -> float:
    hypre("VectorSetConstantValues", system[2], ctypes.c_double(0))
    hypre.world.barrier()
    start, cg, cycle = time.perf_counter(), hypre.new("PCG"), hypre.new("PFMG")
    smoother, sweeps, skips = setting
    options = {"MaxIter": 1, "Tol": ctypes.c_double(0), "RelaxType": smoother, "SkipRelax": skips}
    options |= {"NumPreRelax": sweeps, "NumPostRelax": sweeps, "RAPType": 1}
    for name, value in options.items():
        hypre(f"PFMGSet{name}", cycle, value)
    hypre("PFMGSetZeroGuess", cycle)
    hypre("PCGSetTol", cg, ctypes.c_double(1e-8))
    hypre("PCGSetTwoNorm", cg, 1)
    steps = hypre.library.HYPRE_StructPFMGSolve, hypre.library.HYPRE_StructPFMGSetup
    hypre("PCGSetPrecond", cg, *steps, cycle)
    hypre("PCGSetup", cg, *system)
    hypre("PCGSolve", cg, *system)
    seconds = time.perf_counter() - start
    hypre("PCGDestroy", cg)
    hypre("PFMGDestroy", cycle)
    return seconds


def as_worker(prefix: Path, path: str) -> None:
    hypre, saved = Hypre(prefix), np.load(path)
    timed = partial(solve, hypre, assemble(hypre, saved["f"], saved["stencil"]))
    best = min(SETTINGS, key=lambda setting: hypre.world.bcast(timed(setting)))
    seconds = median(timed(best) for _ in range(ROUNDS))
    if hypre.world.rank == 0:
        print(seconds)


def compare(prefix: Path) -> None:
    lib = import_module("tunedlib")
    workloads = load_library(only=["multigrid"]).families[0].module("workloads")
    launch: list[Any] = [
        prefix / "bin/mpiexec",
        "-n",
        str(lib.get_num_threads()),
        sys.executable,
        __file__,
    ]
    environment = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib"), "OMP_NUM_THREADS": "1"}
    print("| Grid | tunedlib | hypre | Ratio |\n|---|---|---|---|")
    for shape in (*workloads.GRIDS, *workloads.OTHER_GRIDS[1:3]):
        f, options = workloads.problem("smooth", shape)
        matrix = lib.Poisson(shape, **options).tocsr()
        steps = [0, *(stride // f.itemsize for stride in f.strides[::-1])]
        stencil = np.stack([np.pad(matrix.diagonal(-k), (k, 0)) for k in steps], -1)
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, f=f, stencil=stencil.reshape(*shape, -1))
            theirs = float(subprocess.check_output([*launch, prefix, file.name], env=environment))
        ours = median(timeit.repeat(partial(lib.poisson, f, **options), number=1, repeat=5))
        name = " x ".join(map(str, shape))
        print(f"| {name} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {theirs / ours:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        as_worker(Path(sys.argv[1]), sys.argv[2])
    else:
        compare(Path(sys.argv[1]).absolute())
