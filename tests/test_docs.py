"""Each page is carried out in order: its files are written, and its commands and sessions run."""

import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import python

DOCS = Path(__file__).parents[1] / "docs"
PBGEN = Path(sys.executable).with_name("pbgen")
BLOCK = re.compile(r"^(?:`(\S+)`(, continued)?\n\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_commands(text):
    """What a page shows after a command must be among the lines that it prints."""
    for command in filter(None, re.split(r"^\$ ", text, flags=re.MULTILINE)):
        first, *shown = command.splitlines()
        _, *arguments = (word for word in shlex.split(first, comments=True) if word != "--install")
        done = subprocess.run([PBGEN, *arguments], capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert done.returncode == any(line.startswith("Error") for line in shown), output
        for parts in (line.split("...") for line in shown):
            assert re.search(".*".join(re.escape(part.strip()) for part in parts), output), output
    for wheel in Path().glob("dist/*.whl"):
        zipfile.ZipFile(wheel).extractall("site")


@pytest.mark.parametrize("page", ["tutorial", "language", "cells", "formulas", "accuracy"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall((DOCS / f"{page}.md").read_text())
    assert any(kind == "pycon" for _, _, kind, _ in blocks)
    for name, is_continued, kind, text in blocks:
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text((Path(name).read_text() if is_continued else "") + text)
        elif kind == "console":
            run_commands(text)
        else:
            assert kind == "pycon", "a page has no code that does not run"
            Path("session").write_text(text)
            code = "import doctest; print(doctest.testfile('session', False).failed)"
            assert python(Path("site").absolute(), code) == "0"
