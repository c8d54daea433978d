"""Carries Python's variables and list elements through run-time control flow.

Staging runs each branch and loop body once, on the interpreter's ordinary state. A Join notes that
state on every path that reaches one point, and gives each place that differs a C variable.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pbgen.compiler import forms, ir, objects
from pbgen.compiler.builder import Region, current
from pbgen.compiler.frames import Frame, Unset
from pbgen.compiler.objects import same, snapshot
from pbgen.compiler.values import NUMBERS
from pbgen.errors import CompileError

_NO_VALUE = Unset("has a value on some paths only; give it one before the branch or loop")


@dataclass(frozen=True)
class _Names:
    mentioned: tuple[str, ...]
    assigned: tuple[str, ...]
    counters: frozenset[str]  # the targets of loops
    indexed: frozenset[str]  # those with an element assigned


@lru_cache(maxsize=4096)
def _names(*roots: ast.AST) -> _Names:
    nodes = [node for root in roots for node in ast.walk(root)]

    def under(kinds: Any) -> list[ast.Name]:
        targets = (node.target for node in nodes if isinstance(node, kinds))
        return [
            name for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)
        ]

    def root(node: ast.AST) -> str:
        return root(node.value) if isinstance(node, ast.Subscript) else getattr(node, "id", "")

    private, stores = under(ast.comprehension), [n for n in nodes if _is_store(n)]
    return _Names(
        tuple(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))),
        tuple(dict.fromkeys(n.id for n in stores if isinstance(n, ast.Name) and n not in private)),
        frozenset(name.id for name in under(ast.For)),
        frozenset(root(node) for node in stores if isinstance(node, ast.Subscript)),
    )


def _is_store(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


@dataclass(frozen=True)
class _Place:
    """A variable, or an element of a list."""

    name: str
    holder: Any
    key: Any


@dataclass(frozen=True)
class _Path:
    region: Region
    values: list[Any]
    copies: list[Any]  # the same, with lists as they were then
    result: Any
    shared: set[int]  # the lists that had more than one holder
    changed: str | None  # an object that no variable can carry
    jump: ir.Jump | None


class Join:
    def __init__(self, frame: Frame, nodes: Sequence[ast.AST], has_names: bool = True) -> None:
        """For the code in `nodes`. Without `has_names`, its variables end with it."""
        self._frame = frame
        self._names = names = _names(*nodes)
        self._places: list[_Place] = []
        self._objects: dict[int, tuple[str, Any, list[Any]]] = {}
        self._iterator: str | None = None
        self._paths: list[_Path] = []
        for name in names.mentioned:
            self._watch(name, frame.find(name))
        for name in names.assigned if has_names else ():
            frame.variables.setdefault(name, _NO_VALUE)
            self._places.append(_Place(name, frame.variables, name))
        self._before = self._read()

    def _watch(self, name: str, thing: Any) -> None:
        if isinstance(thing, Iterator):
            self._iterator = name
        elif id(thing) not in self._objects and not isinstance(thing, NUMBERS):
            contents = objects.contents(thing)
            self._objects[id(thing)] = name, thing, contents
            for index, item in enumerate(contents):
                if isinstance(thing, list) and not isinstance(item, list):
                    self._places.append(_Place(name, thing, index))
                self._watch(name, item)

    def _read(self) -> list[Any]:
        """A list that has shrunk gives None here, and is reported as changed."""
        return [
            None if isinstance(p.holder, list) and p.key >= len(p.holder) else p.holder[p.key]
            for p in self._places
        ]

    def _write(self, values: list[Any]) -> None:
        for place, value in zip(self._places, values, strict=True):
            place.holder[place.key] = value

    def _changed_object(self) -> str | None:
        for name, thing, before in self._objects.values():
            pairs = zip(before, now := objects.contents(thing), strict=False)
            kept = (
                pair for pair in pairs if not isinstance(thing, list) or isinstance(pair[0], list)
            )
            if len(before) != len(now) or not all(same(*pair) for pair in kept):
                return name
        return self._iterator

    def _shared(self, result: Any = None) -> set[int]:
        frame = self._frame
        outer = (frame.find(name) for name in self._names.mentioned if name not in frame.variables)
        return objects.shared_lists([result, *frame.variables.values(), *frame.arguments, *outer])

    def _require_unshared(self, name: str, value: Any, shared: set[int]) -> None:
        """A list comes out of a join as a copy, which its other holders would not see change."""
        if shared.intersection(objects.lists_in([value])):
            what = f"'{name}'" if name else "the result"
            raise CompileError(
                f"run-time control decides which list {what} is, and that list has another name; "
                "copy it with list(), or use a tuple"
            )

    def arrive(self, result: Any = None, jump: ir.Jump | None = None) -> None:
        """Notes a path that goes from here to the join, by `jump` or by reaching the end."""
        values, changed = self._read(), self._changed_object()
        path = _Path(
            current().region, values, snapshot(values), result, self._shared(result), changed, jump
        )
        self._paths.append(path)

    def rewind(self) -> None:
        """Puts the state back, for another branch."""
        self._require_unchanged(self._changed_object())
        self._write(self._before)

    def _require_unchanged(self, name: str | None) -> None:
        if name:
            raise CompileError(
                f"'{name}' changes under run-time control, where only variables and the elements "
                "of a list can change"
            )

    @property
    def reached(self) -> bool:
        return bool(self._paths)

    @property
    def differs(self) -> bool:
        """Whether any path changed any place."""
        return not all(all(map(same, path.values, self._before)) for path in self._paths)

    def straight(self, body: list[ir.Stmt]) -> list[Any]:
        """The result of the only path, if no run-time condition within `body` leads to it."""
        only = len(self._paths) == 1 and self._paths[0].region.statements is body
        return [self._paths[0].result] if only else []

    def _variables(self, name: str, form: forms.Form, start: Any = _NO_VALUE) -> list[ir.Var]:
        variables = form.variables(name)
        starts = [] if start is _NO_VALUE else form.flatten(start)
        for index, variable in enumerate(variables):
            current().emit(ir.Declare(binds=(variable,), inputs=tuple(starts[index : index + 1])))
        return variables

    def _assign(
        self, path: _Path, name: str, form: forms.Form, variables: list[ir.Var], value: Any,
        held: Sequence[ir.Expr] = (),
    ) -> None:  # fmt: skip
        with current().reopened(path.region):
            try:
                nodes = form.flatten(value)
            except CompileError as error:
                kept = (
                    f"'{name}' keeps its first type under run-time control"
                    if name
                    else "the results differ"
                )
                where = self._frame.assigned_at.get(name)
                raise CompileError(f"{kept}: {error.message}", *[where] if where else []) from None
            for index, (variable, node) in enumerate(zip(variables, nodes, strict=True)):
                if not held or node is not held[index]:
                    current().emit(ir.Assign(variable, inputs=(node,)))

    def _finish_paths(self) -> None:
        for path in self._paths:
            self._require_unchanged(path.changed)
            if path.jump:
                path.region.statements.append(path.jump)

    def merge(self, statement: ir.Stmt) -> Any:
        """Emits a branch or block, continues after it, and returns the paths' result."""
        for path in self._paths:
            self._require_unchanged(path.changed)
        state, merged = list(self._before), {}
        for index, place in enumerate(self._places):
            before, values = self._before[index], [path.copies[index] for path in self._paths]
            if all(same(path.values[index], before) for path in self._paths):
                continue
            if any(isinstance(value, Unset) for value in values) or self._is_counter(place):
                state[index] = _NO_VALUE
                continue
            for path in self._paths:
                self._require_unshared(place.name, path.values[index], path.shared)
            if isinstance(before, Unset):
                try:
                    merged[index] = self._gather(place.name, forms.common_form(values), values)
                except CompileError as error:
                    state[index] = Unset(f"differs between the branches: {error.message}")
            else:
                merged[index] = self._gather(place.name, forms.form_of(before), values)
        for path in self._paths:
            self._require_unshared("", path.result, path.shared)
        results = [path.result for path in self._paths] or [None]
        result = self._gather("", forms.common_form(results), results[: len(self._paths)])
        self._finish_paths()
        current().emit(statement)
        self._write([_current(*merged[k]) if k in merged else old for k, old in enumerate(state)])
        return _current(*result)

    def _gather(
        self, name: str, form: forms.Form, values: list[Any]
    ) -> tuple[forms.Form, list[ir.Var]]:
        variables = self._variables(name, form)
        for path, value in zip(self._paths, values, strict=True):
            self._assign(path, name, form, variables, value)
        return form, variables

    def _is_counter(self, place: _Place) -> bool:
        return place.holder is self._frame.variables and place.name in self._names.counters

    def open_loop(self) -> None:
        """Before a loop: gives a C variable to each place that a turn may change."""
        self._carried: dict[int, tuple[forms.Form, list[ir.Var]]] = {}
        for index, (place, value) in enumerate(zip(self._places, self._before, strict=True)):
            named = place.holder is self._frame.variables
            if self._is_counter(place):
                self._before[index] = _NO_VALUE
            elif not isinstance(value, Unset) and (
                named or place.name in self._names.indexed or forms.is_staged(value)
            ):
                self._require_unshared(place.name, value, self._shared())
                form = forms.form_of(value)
                self._carried[index] = form, self._variables(place.name, form, value)

    def resume(self) -> None:
        """At the top of a turn, or after the loop: reads the places back from their variables."""
        state = list(self._before)
        for index, carried in self._carried.items():
            state[index] = _current(*carried)
        self._write(state)
        self._turn = snapshot(state)

    def close_loop(self) -> None:
        for index, place in enumerate(self._places):
            start = self._turn[index]
            for path in self._paths if not isinstance(start, Unset) else ():
                self._require_unchanged(path.changed)
                if index in self._carried:
                    self._require_unshared(place.name, path.values[index], path.shared)
                    form, variables = self._carried[index]
                    held = form.flatten(start)
                    self._assign(path, place.name, form, variables, path.copies[index], held)
                elif not same(path.values[index], start):
                    raise CompileError(
                        f"an element of '{place.name}' starts as a compile-time value and changes "
                        "in this loop; give it a dtype first, as with splat() or np.int64()"
                    )
        self._finish_paths()

    def end_task(self) -> None:
        """A task gets copies, so a change to anything older than the task would be lost."""
        for place, before, now in zip(self._places, self._before, self._read(), strict=True):
            if not (isinstance(before, Unset) or same(before, now) or self._is_counter(place)):
                where = self._frame.assigned_at.get(place.name)
                message = f"a task cannot change '{place.name}'; store its result in scratch"
                raise CompileError(message, *[where] if where else [])
        self.rewind()


def _current(form: forms.Form, variables: list[ir.Var]) -> Any:
    """The variables' present values, which later assignments will not disturb."""
    return form.rebuild(current().let(variable, variable.name) for variable in variables)
