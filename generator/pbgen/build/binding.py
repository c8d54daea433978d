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
from pbgen.compiler.program import Program
from pbgen.compiler.space import Instance
from pbgen.errors import CompileError

MAX_ARRAYS, MAX_WORDS = 16, 255  # as in _core.pyx


def binding_unit(library_name: str) -> Unit:
    template = resource("dist_templates") / "package" / "_core.pyx"
    key = digest(template.read_text(), library_name, version("cython"), np.__version__, sys.version)
    generated = cache_folder("bindings") / f"{key}.c"
    if not generated.exists():
        with atomically(generated) as partial:
            options = ["--module-name", f"{library_name}._core", "-w", str(template.parent)]
            run(
                [sys.executable, "-m", "cython", *options, template.name, "-o", str(partial)],
                "Cython",
            )
    folders = (sysconfig.get_path("include"), np.get_include())
    exported = '-DPyMODINIT_FUNC=__attribute__((visibility("default"))) PyObject *'
    flags = ("-O2", "-DNDEBUG", exported, *(f"-I{folder}" for folder in folders))
    return Unit("_core.c", generated.read_text(encoding="utf-8"), flags)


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
                len(p.sizes),
                p.access.value,
                not p.strided,
                may_be,
            )
        else:
            yield from ((number.name, number.type.dtype.name) for number in form.variables(p.name))


def manifest(program: Program, summary: str) -> str:
    entries = list(program.entries)
    instances = [options.instance for options in program.space.values()]
    kernels = {
        i.name: (entries.index(i.name), len(i.transform.signature.names), list(_described(i)))
        for i in instances
    }
    traces = [(instance.name, case.value, case.when) for instance, case in program.traces]
    values = {"KERNELS": kernels, "TRACES": traces, "SUMMARY": summary}
    lines = (f"{name} = {pformat(value, width=100)}\n" for name, value in values.items())
    return "\n".join(['"""What pbgen put in this build."""\n', *lines])
