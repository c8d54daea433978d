"""pbgen's own wheel holds all that a build needs, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

from support import import_from, python, unpacked

ROOT = Path(__file__).parents[2]
RESOURCES = ("algorithms", "dist_templates", "probes", "templates")


def test_a_library_is_built_by_pbgen_from_its_wheel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(
        ROOT, "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    )
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", ".", "source"], check=True)
    shutil.unpack_archive(next(Path().glob("pbgen-*.whl")), "installed", "zip")
    for folder in (*RESOURCES, "generator/pbgen"):
        packaged = Path("installed/pbgen", folder if folder in RESOURCES else "")
        for path in Path("source", folder).rglob("*.*"):
            assert (packaged / path.relative_to(Path("source", folder))).exists()
    code = """
        from pbgen.build.files import resource
        from pbgen.cli import main
        main(["init", "fresh"], standalone_mode=False)
        main(["build", "fresh", "--effort", "model"], standalone_mode=False)
        print(resource("templates"))
    """
    assert python(tmp_path / "installed", code).endswith("installed/pbgen/templates")
    assert import_from(unpacked(), "fresh").__version__.startswith("0.1.0+")
