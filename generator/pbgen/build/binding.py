"""The Cython binding, and the manifest that tells it about a library's entry points."""

import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import version
from pprint import pformat
from typing import Any

import numpy as np

from pbgen.build.files import atomically, cache_folder, digest, resource
from pbgen.build.toolchain import Unit, run
from pbgen.compiler import forms, source
from pbgen.compiler.cases import Case
from pbgen.compiler.program import Program
from pbgen.compiler.space import Instance
from pbgen.errors import CompileError

MAX_ARRAYS, MAX_WORDS = 16, 255  # as in _core.pyx


def extension_unit(module: str, file: str, text: str) -> Unit:
    """The C that Cython makes of one module."""
    includes = resource("dist_templates") / "package"
    included = [path.read_text() for path in sorted(includes.glob("*.pxi"))]
    key = digest(module, text, included, version("cython"), np.__version__, sys.version)
    generated = cache_folder("bindings") / f"{key}.c"
    if not generated.exists():
        with atomically(generated) as partial:
            (partial.parent / file).write_text(text, encoding="utf-8")
            options = ["-3", "-X", "annotation_typing=False", "--module-name", module]
            paths = ["-I", str(includes), "-w", str(partial.parent), file, "-o", str(partial)]
            run([sys.executable, "-P", "-m", "cython", *options, *paths], f"Cython, on {module},")
    folders = (sysconfig.get_path("include"), np.get_include())
    exported = '-DPyMODINIT_FUNC=__attribute__((visibility("default"))) PyObject *'
    flags = (
        "-O2",
        "-DNDEBUG",
        "-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION",
        exported,
        *(f"-I{folder}" for folder in folders),
    )
    return Unit(f"{module}.c", generated.read_text(encoding="utf-8"), flags)


def _described(instance: Instance) -> Iterator[tuple[Any, ...]]:
    parameters = instance.transform.signature.parameters
    arrays = [parameter.name for parameter in parameters if parameter.access]
    words = sum(len(p.form(instance.dtype).variables("")) for p in parameters)
    if len(arrays) > MAX_ARRAYS or words > MAX_WORDS:
        message = f"a transform takes at most {MAX_ARRAYS} arrays, and {MAX_WORDS} numbers in all"
        raise CompileError(message, source.position_of(instance.transform.declaration))
    for p in parameters:
        form = p.form(instance.dtype)
        if p.access and isinstance(form, forms.Array):
            may_be = arrays.index(p.may_be) if p.may_be else -1
            yield (
                p.name,
                form.element.dtype.name,
                tuple(map(instance.transform.signature.size_names.index, p.sizes)),
                p.access.value,
                not p.strided,
                may_be,
            )
        else:
            yield from ((number.name, number.type.dtype.name) for number in form.variables(p.name))


def _reason(case: Case) -> str:
    return " and ".join(str(c) for c in case.conditions if c.test != "recursive")


def manifest(program: Program, summary: str) -> str:
    entries = list(program.entries)
    instances = [options.instance for options in program.space.values()]
    kernels = {
        name: (entries.index(name), i.transform.signature.size_names, list(_described(i)))
        for i in instances
        for name in [i.name, *[i.key("verified")] * bool(i.level)]
    }
    traces = [(instance.name, case.value, _reason(case)) for instance, case in program.traces]
    values = {"KERNELS": kernels, "TRACES": traces, "SUMMARY": summary}
    lines = (f"{name} = {pformat(value, width=100)}\n" for name, value in values.items())
    return "\n".join(['"""What pbgen put in this build."""\n', *lines])
