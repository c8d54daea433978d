"""Where pbgen keeps things, and how it writes them so that none is ever seen half done."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("PBGEN_CACHE") or user_cache_path("pbgen")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def resource(name: str) -> Path:
    """One of the folders that are installed beside the generator."""
    return Path(str(resources.files(f"pbgen.{name}")))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        yield Path(folder, path.name)
        os.replace(Path(folder, path.name), path)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8")
