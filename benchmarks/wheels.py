"""What tuning is worth, and how well it repeats: builds several wheels and races them.

    python benchmarks/wheels.py FOLDER [FAMILY]

The wheels take turns on every case of `pbgen bench`, in one process, so that drift cancels. Wheels
that are already in FOLDER are not built again.
"""

import importlib
import subprocess
import sys
import zipfile
from pathlib import Path
from statistics import geometric_mean, median
from types import ModuleType

from pbgen.build.library import load_library
from pbgen.machine.targets import runnable_targets
from pbgen.report.bench import alternate

PBGEN = Path(sys.executable).with_name("pbgen")
BUILDS = {
    "first tuning": ["--machine-probe"],
    "second tuning": ["--machine-probe"],
    "third tuning": ["--machine-probe"],
    "model only": ["--effort", "model"],
    "tuned for one thread": ["--threads", "1"],
    **{f"tuned for {t.name}": ["--target", t.name] for t in runnable_targets()[1:-1]},
}


def built(folder: Path, options: list[str]) -> ModuleType:
    """The wheel's package. It gives up its name afterwards, so that the next can be imported."""
    site = folder.absolute() / "site"
    if not site.exists():
        subprocess.run([PBGEN, "build", "--out", folder, *options], check=True, capture_output=True)
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(site)
    sys.path.insert(0, str(site))
    package = importlib.import_module("tunedlib")
    for name in [name for name in sys.modules if name.partition(".")[0] == "tunedlib"]:
        assert Path(sys.modules.pop(name).__file__ or "").is_relative_to(site)
    return package


def main(folder: str, family: str = "sort") -> None:
    wheels = {name: built(Path(folder, name), ["--only", family, *o]) for name, o in BUILDS.items()}
    workloads = load_library(only=[family]).families[0].module("workloads")
    threads = next(iter(wheels.values())).get_num_threads()
    speeds: dict[str, list[float]] = {name: [] for name in wheels}
    for cases in zip(*map(workloads.benchmarks, wheels.values()), strict=True):
        for wheel in wheels.values():
            wheel.set_num_threads(cases[0].threads or threads)
        contenders = {name: case.ours for name, case in zip(wheels, cases, strict=True)}
        times = alternate(contenders, cases[0].inputs())
        for name, own in times.items():
            pairs = zip(times["first tuning"], own, strict=True)
            speeds[name].append(median(first / mine for first, mine in pairs))
    for name, own in speeds.items():
        spread = f"from {min(own):.2f} to {max(own):.2f} by case"
        print(f"{name}: {geometric_mean(own):.3f} of the first tuning's speed, {spread}")


if __name__ == "__main__":
    main(*sys.argv[1:])
