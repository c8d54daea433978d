"""@cached functions, and the runtime's cache behind them."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.space import Instance
from pbgen.errors import CompileError
from pbgen.lang import Integer, cached, fill, function, knob, lasting, parallel_range
from support import TARGET, as_transform, harness_for

LIMIT = 128 << 20
KNOB = knob("any", Integer(1, 2), 1)


@cached
def multiples(length, factor):
    if factor < 0:
        lasting(int, 1000)
        raise ValueError("negative")
    table = lasting(int, length)
    for k in range(length):
        table[k] = k * factor
    return table, factor / 2


def last_multiple(a):
    table, half = multiples(a[0], a[1])
    a[0], a[1] = table[-1], int(4 * half)


@pytest.fixture(scope="module")
def kernel():
    return as_transform(last_multiple)


@pytest.fixture(scope="module")
def harness(kernel):
    return harness_for([kernel])


@pytest.fixture
def misses(kernel, harness):
    def call(length, factor):
        a, before = np.array([length, factor]), harness.cache_misses()
        harness.call(Instance(kernel, a.dtype), a)
        assert a.tolist() == [(length - 1) * factor, 2 * factor]
        return harness.cache_misses() - before

    return call


def test_results_are_computed_once_for_each_key(misses):
    assert [misses(*key) for key in ((5, 3), (5, 3), (5, 7), (6, 3), (5, 3))] == [1, 0, 1, 1, 0]


def test_the_least_recently_used_go_when_the_limit_is_reached(misses, harness):
    third = LIMIT // 8 * 2 // 7
    assert [misses(third, factor) for factor in (1, 2, 3, 1, 4, 1, 2)] == [1, 1, 1, 0, 1, 0, 1]
    assert LIMIT // 2 < harness.library.pb_cache_kept() <= LIMIT
    assert [misses(LIMIT // 8, 1), misses(LIMIT // 8, 1), misses(third, 2)] == [1, 1, 0]


def test_a_failure_is_not_kept(misses):
    for _ in range(2):
        with pytest.raises(ValueError, match="negative"):
            misses(1, -1)
        with pytest.raises(MemoryError):
            misses(2**58, 1)


def test_threads_share_and_evict_and_a_forked_child_goes_on(misses):
    with ThreadPoolExecutor(6) as pool:
        calls = pool.map(lambda k: misses(1 + k % 7 * 3000, k * k % 601), range(6000))
        if not (child := os.fork()):
            os._exit(misses(9, 12345) - 1)
        assert len(list(calls)) == 6000 and os.waitpid(child, 0)[1] == 0


@cached
def tuned(length):
    return length * KNOB


@cached
def in_a_task(length):
    for _ in parallel_range(length):
        lasting(int, 1)
    return length


@function
def escapes(length):
    return multiples(length, 1)[0]


def in_a_loop(a):
    for k in range(len(a)):
        multiples(k, 1)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        (lambda a: multiples(1, 0.5) and None, "takes integers"),
        (lambda a: multiples(1, a) and None, "takes integers"),
        (lambda a: lasting(int, 1), "only a @cached function"),
        (lambda a: in_a_task(a[0]), "not in a task"),
        (lambda a: tuned(1), "cannot read knobs"),
        (lambda a: escapes(1), "cannot be returned"),
        (lambda a: fill(multiples(1, 1)[0], 0), "cannot be written"),
        (in_a_loop, "pile up"),
    ],
)
def test_mistakes_are_located(rule, complaint):
    with pytest.raises(CompileError, match=rf"test_caching.py:\d+: .*{complaint}"):
        compile_tunable([as_transform(rule)], TARGET)
