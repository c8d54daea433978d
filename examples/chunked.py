"""tunedlib on a chunked array, in the workers of a dask cluster: `python examples/chunked.py`.

Each frame of a stack of sources is solved for its potential, by one solver that is built here and
pickled to the workers. Then the strongest wave in each potential is found. It needs
`pip install "dask[array,distributed]"`.
"""

import dask.array as da
import numpy as np
import tunedlib
from distributed import Client, LocalCluster

FRAMES, SIDE = 8, 256


def potentials(sources: np.ndarray, solver: tunedlib.Poisson) -> np.ndarray:
    return np.stack([solver.solve(frame) for frame in sources])


def strongest_waves(frames: np.ndarray) -> np.ndarray:
    """For each frame, the periods of that wave along the last axis."""
    power = (abs(tunedlib.fft.rfft(frames)) ** 2).sum(axis=1)
    return tunedlib.top_k(power, 1).indices[:, 0]


def main() -> None:
    x = np.arange(SIDE) / SIDE
    beta = 2 + np.outer(np.cos(2 * np.pi * x), np.ones(SIDE))
    solver = tunedlib.Poisson(beta.shape, spacing=1 / SIDE, beta=beta, bc=["dirichlet", "periodic"])
    periods = da.arange(1, FRAMES + 1, chunks=2)[:, None, None]
    noise = da.random.default_rng(0).normal(0, 0.1, (FRAMES, SIDE, SIDE), chunks=(2, -1, -1))
    sources = np.sin(2 * np.pi * periods * x) + noise

    # dask starts its workers with OMP_NUM_THREADS=1, so each task keeps to its own thread.
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        solved = sources.map_blocks(potentials, solver, meta=np.empty((0, 0, 0)))
        waves = solved.map_blocks(strongest_waves, drop_axis=(1, 2), meta=np.empty(0, int))
        print("periods:", waves.compute())
        print("threads in each worker:", [*client.run(tunedlib.get_num_threads).values()])


if __name__ == "__main__":
    main()
