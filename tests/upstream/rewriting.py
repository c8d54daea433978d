"""Loads a module of tests so that it calls other functions than those it names.

Patching NumPy instead would miss `ndarray.sort`, which cannot be replaced, and would reach NumPy's
own code and tunedlib's fallbacks too.
"""

import ast
import sys
from importlib.util import module_from_spec, spec_from_file_location


class _Substitution(ast.NodeTransformer):
    """Turns `sort` into `__substitute__(sort)`, and `a.sort` into `__substitute__(a.sort)`."""

    def __init__(self, names):
        self.names = names

    def visit_Name(self, node):
        return self._wrapped(node, node.id)

    def visit_Attribute(self, node):
        return self._wrapped(self.generic_visit(node), node.attr)

    def _wrapped(self, node, name):
        if name not in self.names or not isinstance(node.ctx, ast.Load):
            return node
        return ast.copy_location(ast.Call(ast.Name("__substitute__", ast.Load()), [node], []), node)


def load(name, path, names, substitute):
    """Whatever the module reads under one of the `names` goes through `substitute`."""
    tree = ast.fix_missing_locations(_Substitution(names).visit(ast.parse(path.read_bytes())))
    module = sys.modules[name] = module_from_spec(spec_from_file_location(name, path))
    module.__substitute__ = substitute
    exec(compile(tree, path, "exec"), vars(module))
    return module
