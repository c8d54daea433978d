"""Loads a library: a folder with library.toml, and a Python package for each family."""

import importlib
import importlib.machinery
import importlib.util
import keyword
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import tomli
import tomli_w
from packaging.version import InvalidVersion, Version

from pbgen.build.files import digest, resource
from pbgen.compiler.declarations import Transform
from pbgen.compiler.frames import authors_positions
from pbgen.errors import CompileError, PbgenError, Position

FORMAT = 1


@dataclass(frozen=True)
class Family:
    name: str
    folder: Path
    package: str

    def has(self, module: str) -> bool:
        return (self.folder / f"{module}.py").exists()

    def module(self, name: str = "") -> ModuleType:
        """Imports the family or one of its modules, and reports a failure as the author's."""
        try:
            return importlib.import_module(f"{self.package}.{name}" if name else self.package)
        except CompileError as error:
            error.positions = error.positions or authors_positions(error)[:1]
            raise
        except SyntaxError as error:
            where = Position(error.filename or "", error.lineno or 1, (error.offset or 1) - 1)
            raise CompileError(error.msg, where) from None
        except Exception as error:
            raise CompileError(
                f"{type(error).__name__}: {error}", *authors_positions(error)
            ) from error

    def transforms(self) -> list[Transform]:
        items = vars(self.module()).items()
        return [*{t: None for name, t in items if isinstance(t, Transform) and name[0] != "_"}]


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    description: str
    folder: Path
    families: tuple[Family, ...]
    is_partial: bool  # some of its families were left out

    def transforms(self) -> list[Transform]:
        return [transform for family in self.families for transform in family.transforms()]


def read_toml(path: Path, format_version: int) -> dict[str, Any]:
    try:
        table = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise PbgenError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if table.get("format") != format_version:
        found = f"is {table['format']!r}" if "format" in table else "is missing"
        raise PbgenError(f"{path}: 'format' {found}; this pbgen reads format = {format_version}")
    return table


def _is_name(value: Any) -> bool:
    is_identifier = isinstance(value, str) and value.isascii() and value.isidentifier()
    return is_identifier and value.strip("_") == value and not keyword.iskeyword(value)


def _is_version(value: Any) -> bool:
    try:
        return isinstance(value, str) and Version(value).local is None
    except InvalidVersion:
        return False


def _is_names(value: Any) -> bool:
    is_list = isinstance(value, list) and all(map(_is_name, value))
    return is_list and 0 < len(value) == len(set(value))


_KEYS = {
    "name": (_is_name, "a name that Python can import"),
    "version": (_is_version, 'a version such as "1.0.0", without a local part'),
    "description": (lambda text: isinstance(text, str) and text.isprintable(), "one line of text"),
    "families": (_is_names, "a list of different folder names"),
}


def load_library(folder: Path | None = None, only: Sequence[str] = ()) -> Library:
    """Without a folder, the stock library."""
    folder = (folder or resource("algorithms")).absolute()
    path = folder / "library.toml"
    table = {"description": ""} | read_toml(path, FORMAT)
    for key in table.keys() - _KEYS.keys() - {"format"}:
        raise PbgenError(f"{path}: '{key}' is unknown; the keys are format, {', '.join(_KEYS)}")
    for key, (is_valid, expected) in _KEYS.items():
        if not is_valid(table.get(key)):
            raise PbgenError(f"{path}: '{key}' must be {expected}")
    for name in table["families"]:
        if not (folder / name / "__init__.py").is_file():
            raise PbgenError(f"{path}: 'families' lists {name}, but there is no {name}/__init__.py")
    for name in set(only) - set(table["families"]):
        raise PbgenError(
            f"{table['name']} has no family '{name}': only {', '.join(table['families'])}"
        )
    package = _mount(folder)
    chosen = (name for name in table["families"] if name in only or not only)
    families = tuple(Family(name, folder / name, f"{package}.{name}") for name in chosen)
    return Library(
        table["name"],
        str(Version(table["version"])),
        table["description"],
        folder,
        families,
        len(families) < len(table["families"]),
    )


def start_library(folder: Path) -> None:
    name = folder.absolute().name
    if not _is_name(name):
        raise PbgenError(f"'{name}' is not a name that Python can import; try one like my_kernels")
    if name in sys.stdlib_module_names or name in ("numpy", "pbgen"):
        raise PbgenError(f"a library named '{name}' would clash with the module of that name")
    if folder.exists() and any(folder.iterdir()):
        raise PbgenError(f"{folder} is not empty")
    (folder / "kernels").mkdir(parents=True)
    manifest = {"format": FORMAT, "name": name, "version": "0.1.0", "families": ["kernels"]}
    (folder / "library.toml").write_text(tomli_w.dumps(manifest))
    starter = (resource("dist_templates") / "starter.py").read_text()
    (folder / "kernels" / "__init__.py").write_text(starter)


def _mount(folder: Path) -> str:
    """Makes the folder a package of its own, so that families import each other relatively."""
    name = f"pbgen_library_{digest(folder)}"
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
    return name
