"""Several threads make mixed calls, while the main one forks and is interrupted in long calls.

Every round draws new calls. Memory is measured between rounds, once the bounded caches are full.
"""

import ctypes
import faulthandler
import itertools
import os
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import click
import tunedlib
from threadpoolctl import threadpool_limits

from . import calls

ROUNDS = 20
PATIENCE = 120  # seconds, after which a round or a child has hung
MOST_GROWTH = 32  # MiB, from the peak of the first half to that of the second


def resident_mebibytes():
    """Without what the C library has been given back, but keeps."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def child_is_right(seeds):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(PATIENCE)
        try:
            os._exit(not all(map(calls.is_right, seeds)))
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def is_interrupted(call):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        return True
    return False


def one_round(pool, seeds, callers, long_calls, done):
    def wrong_among(own):
        return [seed for seed in own if not calls.is_right(seed)]

    jobs = [pool.submit(wrong_among, seeds[k::callers]) for k in range(callers)]
    while wait(jobs, 0.3).not_done:
        done["interrupts"] += is_interrupted(next(long_calls))
        done["forks"] += 1
        if not child_is_right(own := seeds[done["forks"] % len(seeds) :][:20]):
            sys.exit(f"a child failed or hung on the seeds {own}")
    if wrong := [seed for job in jobs for seed in job.result()]:
        sys.exit(f"wrong results from the seeds {wrong}")
    done["calls"] += len(seeds)


@click.command(help=__doc__)
@click.option("--calls", "count", default=100_000, type=click.IntRange(ROUNDS))
@click.option("--callers", default=4, type=click.IntRange(1))
def main(count, callers):
    threadpool_limits(1, "blas")  # the references' workers do not survive a fork during a call
    tunedlib.set_num_threads(max(3, tunedlib.get_num_threads()))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    long_calls, done, sizes = itertools.cycle(calls.long_calls()), Counter(), []
    start, ends = time.monotonic(), [count * k // ROUNDS for k in range(ROUNDS + 1)]
    with ThreadPoolExecutor(callers) as pool:
        for first, last in itertools.pairwise(ends):
            faulthandler.dump_traceback_later(PATIENCE, exit=True)
            one_round(pool, range(first, last), callers, long_calls, done)
            sizes.append(resident_mebibytes())
            counts = ", ".join(f"{done[name]:,} {name}" for name in sorted(done))
            click.echo(f"{time.monotonic() - start:4.0f} s: {counts}, {sizes[-1]} MiB")
    if (growth := max(sizes[ROUNDS // 2 :]) - max(sizes[: ROUNDS // 2])) > MOST_GROWTH:
        sys.exit(f"memory grew by {growth} MiB in the second half")
    if not done["interrupts"]:
        sys.exit("no call was interrupted")


main()
