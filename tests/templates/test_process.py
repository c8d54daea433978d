"""The wheel inside a process that has threads, forks, limits and signals."""

import platform
import shutil

import pytest

from support import TARGET, python

PRELUDE = """
        import os, signal, sys, threading, time
        import numpy as np
        import tunedlib
        a = np.random.default_rng(0).random(300_000)
        expected = np.sort(a)
        def works():
            return np.array_equal(tunedlib.sort(a), expected)
        def threads():
            return len(os.listdir("/proc/self/task"))
"""


@pytest.fixture
def run(stock_site):
    def run(code, **options):
        options = {"TUNEDLIB_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1"} | options
        return python(stock_site, PRELUDE + code, **options)

    return run


def test_workers_start_on_the_first_large_call_and_no_handler_is_installed(run):
    code = """
        def handlers():
            return [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
        threading.Thread().start()  # the C library installs handlers of its own for a first thread
        time.sleep(0.2)
        before = handlers()
        tunedlib.sort(a[:100])
        print(threads(), works(), threads(), handlers() == before)
    """
    assert run(code) == "1 True 3 True"


def test_eight_threads_call_at_once_from_first_use(run):
    code = """
        barrier, results = threading.Barrier(8), []
        def call():
            barrier.wait()
            results.append(all(works() for _ in range(20)))
        callers = [threading.Thread(target=call) for _ in range(8)]
        for caller in callers: caller.start()
        for caller in callers: caller.join()
        print(results.count(True))
    """
    assert run(code) == "8"


def test_the_gil_is_released(run):
    code = """
        sys.setswitchinterval(1000)  # so the main thread runs only if the call lets it
        big, state = np.tile(a, 30), []
        def call():
            state.append("calling")
            tunedlib.sort(big, out=big)
            state.append("done")
        threading.Thread(target=call).start()
        print(state)
    """
    assert run(code) == "['calling']"


def test_fork_after_and_during_a_parallel_call(run):
    code = """
        stop, results = threading.Event(), []
        def keep_sorting():
            while not stop.is_set():
                results.append(works())
        works()
        busy = threading.Thread(target=keep_sorting)
        for attempt in range(20):
            if attempt == 2:
                busy.start()
            if (child := os.fork()) == 0:
                os._exit(0 if works() and threads() == 3 else 1)
            results.append(os.waitpid(child, 0)[1] == 0)
        stop.set()
        busy.join()
        print(all(results))
    """
    assert run(code) == "True"


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"),
    [("5", "3", "5"), ("", "3,2", "3"), ("many", "0", "1"), ("-2", "", "1")],
)
def test_the_thread_count_comes_from_the_environment_then_from_affinity(
    run, ours, openmp, expected
):
    code = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(works(), tunedlib.get_num_threads(), threads())
    """
    output = run(code, TUNEDLIB_NUM_THREADS=ours, OMP_NUM_THREADS=openmp)
    assert output == f"True {expected} {expected}"


def test_failing_to_create_threads_or_memory_leaves_later_calls_working(run):
    code = """
        import resource
        pipe = np.minimum(np.arange(4e6), np.arange(4e6)[::-1])
        original, out = pipe.copy(), np.empty_like(a)
        size = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
        resource.setrlimit(resource.RLIMIT_AS, (size + (4 << 20), -1))  # less than a worker's stack
        tunedlib.sort(a, out=out)
        try:
            tunedlib.sort(pipe, out=pipe, stable=True)
        except MemoryError:
            print("no memory")
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(np.array_equal(out, expected), tunedlib.get_num_threads(), works())
        print(np.array_equal(np.sort(pipe), np.sort(original)))
    """
    assert run(code) == "no memory\nTrue 1 True\nTrue"


def test_idle_workers_sleep(run):
    code = """
        def states():
            tasks = os.listdir("/proc/self/task")
            return [open(f"/proc/self/task/{task}/stat").read().split()[2] for task in tasks]
        works()
        time.sleep(1)
        print(sorted(states()))
    """
    assert run(code) == "['R', 'S', 'S']"


@pytest.mark.parametrize("function", ["tunedlib.sort(big, out=big)", "tunedlib.argsort(big)"])
def test_an_interrupt_ends_a_long_call_and_loses_nothing(run, function):
    code = f"""
        big = np.random.default_rng(1).integers(0, 2**62, 100_000_000)
        before = big.sum(), np.bitwise_xor.reduce(big)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            result = {function}
        except KeyboardInterrupt:
            snapshot = big[::1000].copy()
            time.sleep(0.2)
            print(np.array_equal(snapshot, big[::1000]), (np.diff(snapshot) < 0).any())
        print(before == (big.sum(), np.bitwise_xor.reduce(big)), works())
    """
    assert run(code, TUNEDLIB_NUM_THREADS="2") == "True True\nTrue True"


def test_a_caller_with_a_small_stack(run):
    code = """
        threading.stack_size(max(64 * 1024, os.sysconf("SC_THREAD_STACK_MIN")))
        big = np.tile(a, 10)
        def call():
            print(works(), np.array_equal(big[tunedlib.argsort(big)], np.repeat(expected, 10)))
        threading.Thread(target=call).start()
    """
    assert run(code) == "True True"


def test_exit_while_a_thread_is_in_a_call(run):
    code = """
        def forever():
            while True:
                tunedlib.sort(np.tile(a, 20))
        threading.Thread(target=forever, daemon=True).start()
        time.sleep(0.3)
        print("leaving")
    """
    assert run(code) == "leaving"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the mode through x86's fenv_t")
def test_flush_to_zero_set_by_another_library_changes_nothing(run):
    code = """
        import ctypes
        tiny = np.random.default_rng(0).permutation(5000).view(float)
        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(mode)
        mode[7] |= 0x8040
        libm.fesetenv(mode)
        print(np.array_equal(tunedlib.sort(tiny).view(int), np.arange(5000)), not tiny.any())
    """
    assert run(code) == "True True"


@pytest.mark.skipif(
    not (TARGET.features and shutil.which("qemu-x86_64")), reason="needs qemu-x86_64"
)
def test_import_on_an_older_cpu_says_to_rebuild(stock_site):
    code = """
        try:
            import tunedlib
        except ImportError as error:
            print(error)
    """
    output = python(stock_site, code, prefix=["qemu-x86_64", "-cpu", "Nehalem"])
    assert "built for a CPU with avx" in output and "pbgen build" in output
