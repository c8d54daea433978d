"""What tuning is worth, and how well it repeats: builds several wheels and benchmarks each.

    python benchmarks/wheels.py FOLDER

A wheel's speed is the geometric mean of its ratios to the peers, over every case of `pbgen bench`,
so that drift between the runs cancels. Wheels whose results are already in FOLDER are not redone.
"""

import json
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from statistics import geometric_mean

PBGEN = Path(sys.executable).with_name("pbgen")
BUILDS = {
    "first tuning": ["--machine-probe"],
    "second tuning": ["--machine-probe"],
    "third tuning": ["--machine-probe"],
    "model only": ["--effort", "model"],
    "tuned for one thread": ["--threads", "1"],
}


def ratios(folder: Path, options: list[str]) -> list[float]:
    results = folder / "bench.json"
    if not results.exists():
        start, empty_cache = time.monotonic(), os.environ | {"PBGEN_CACHE": str(folder / "cache")}
        command = [str(PBGEN), "build", "--out", str(folder), *options]
        subprocess.run(command, env=empty_cache, check=True, capture_output=True)
        print(f"built in {time.monotonic() - start:.0f} s from an empty cache:", end=" ")
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        bench = subprocess.run(
            [PBGEN, "bench", "--json"], env=environment, check=True, capture_output=True
        )
        results.write_bytes(bench.stdout)
    return [case["ratio"] for case in json.loads(results.read_text())["speed"]]


def main() -> None:
    first: list[float] = []
    for name, options in BUILDS.items():
        own = ratios(Path(sys.argv[1], name), options)
        first = first or own
        relative = sorted(mine / theirs for mine, theirs in zip(own, first, strict=True))
        print(
            f"{name}: {geometric_mean(own):.2f}x the peers; {geometric_mean(relative):.3f} of the "
            f"first tuning's speed, from {relative[0]:.2f} to {relative[-1]:.2f} by case",
            flush=True,
        )


if __name__ == "__main__":
    main()
