"""Looks inside the Python objects that staged code can reach, to notice when they change."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, get_origin

import numpy as np

from pbgen.compiler.declarations import Helper, Knob, Rule, Settled, Staged
from pbgen.compiler.frames import Closure, Unset, is_ours
from pbgen.compiler.values import Value
from pbgen.compiler.views import View

_OURS = Value | View | Staged | Knob | Rule | Settled | Unset
_OPAQUE = _OURS | ModuleType | type | str | bytes | range


def contents(thing: Any) -> list[Any]:
    """What an object holds now."""
    if isinstance(thing, Helper | FunctionType):
        function = thing.body if isinstance(thing, Helper) else thing
        if is_ours(function.__code__.co_filename) and not function.__closure__:
            return []
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        return cells + [scope[name] for scope, name in _global_data(function)]
    if isinstance(thing, Closure):  # a variable that it reads may change; a list may not
        return [item for item in thing.captured() if not isinstance(item, _OPAQUE | int | float)]
    if isinstance(thing, MethodType | BuiltinMethodType):
        return [thing.__self__]
    if isinstance(thing, _OPAQUE) or get_origin(thing):  # a type, such as list[int]
        return []
    if isinstance(thing, np.ndarray):
        return [thing.tobytes()]
    if isinstance(thing, dict):
        return [part for item in thing.items() for part in item]
    if isinstance(thing, list | tuple | set) or hasattr(thing, "append"):
        return list(thing)
    return list(getattr(thing, "__dict__", {}).values())


@lru_cache(maxsize=4096)
def _global_data(function: FunctionType) -> list[tuple[dict[str, Any], str]]:
    """The globals, other than code, that a function or any of the author's that it calls names."""
    functions, found = [function], []
    for own in functions:
        for name in () if is_ours(own.__code__.co_filename) else own.__code__.co_names:
            value = own.__globals__.get(name, _OPAQUE)
            value = value.body if isinstance(value, Helper) else value
            if isinstance(value, FunctionType):
                functions += [value] * (value not in functions)
            elif not (value is _OPAQUE or callable(value) or isinstance(value, _OPAQUE)):
                found.append((own.__globals__, name))
    return found


def same(first: Any, second: Any) -> bool:
    plain = isinstance(first, int | str | bytes) and type(first) is type(second)
    return first is second or (plain and first == second)


def snapshot(value: Any) -> Any:
    """The value with the lists in it copied."""
    if not isinstance(value, list | tuple) or not any(lists_in([value])):
        return value
    return getattr(value, "_make", type(value))(map(snapshot, value))


def lists_in(values: Iterable[Any]) -> Iterator[int]:
    """The identity of each list, once for every way that it is reached."""
    for value in values:
        if isinstance(value, list):
            yield id(value)
        if isinstance(value, list | tuple | dict):
            yield from lists_in(value.values() if isinstance(value, dict) else value)


def shared_lists(values: Iterable[Any]) -> set[int]:
    return {identity for identity, ways in Counter(lists_in(values)).items() if ways > 1}
