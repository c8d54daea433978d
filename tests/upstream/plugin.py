"""The plug-in: `pytest -p upstream.plugin`, with `-k` for a part.

A test passes only if it called tunedlib, and no call on a listed dtype returned without running a
kernel. It may fail only as deviations.toml says.
"""

import re
import tomllib
from collections import Counter, defaultdict
from importlib.util import find_spec
from pathlib import Path

import pytest
import scipy.fft

from . import rewriting
from .counting import Calls
from .substitutes import NAMES, Substitutes
from .suites import SUITES

DEVIATIONS = tomllib.loads(Path(__file__).with_name("deviations.toml").read_text())["deviation"]
MODULES = {Path(find_spec(name).origin): name for name in SUITES}
CALLS = Calls()
SUBSTITUTES = Substitutes(CALLS)
TOTALS = defaultdict(Counter)  # by module


class RewrittenModule(pytest.Module):
    def _getobj(self):
        return rewriting.load(MODULES[self.path], self.path, NAMES, SUBSTITUTES)


def name_of(item):
    """Such as numpy.fft.tests.test_pocketfft::TestFFT1D::test_fft."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return "::".join([MODULES[item.path], *classes, item.name])


def deviation_of(item):
    name = name_of(item)
    return next((own for own in DEVIATIONS if any(re.search(x, name) for x in own["tests"])), None)


def pytest_configure(config):
    config.args = list(map(str, MODULES))
    scipy.fft.set_global_backend(SUBSTITUTES)
    scipy.fft.register_backend("scipy")


def pytest_pycollect_makemodule(module_path, parent):
    return RewrittenModule.from_parent(parent, path=module_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if re.search(SUITES[MODULES[item.path]], name_of(item))]
    names = list(map(name_of, items))
    patterns = [*SUITES, *(x for own in DEVIATIONS for x in own["tests"])]
    if stale := [x for x in patterns if not any(re.search(x, name) for name in names)]:
        raise pytest.UsageError(f"no test matches {', '.join(stale)}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    deviation, totals = deviation_of(item), TOTALS[MODULES[item.path]]
    CALLS.take()
    try:
        yield
        calls = CALLS.take()
        if count := calls["fallback"]:
            pytest.fail(f"calls on a listed dtype that ran no kernel: {count}", pytrace=False)
    except (Exception, pytest.fail.Exception) as error:
        if deviation and re.search(deviation["failure"], f"{type(error).__name__}: {error}"):
            totals["deviations"] += 1
            pytest.xfail(deviation["reason"])
        raise
    if deviation and not deviation.get("may_pass"):
        pytest.fail(f"it passes, but is listed: {deviation['reason']}", pytrace=False)
    if not calls:
        pytest.skip("it does not call tunedlib")
    totals["on kernels" if calls["native"] else "without"] += 1
    totals["native calls"] += calls["native"]


def pytest_terminal_summary(terminalreporter):
    """Tests that pass without a kernel are of errors, empty arrays, or dtypes that NumPy keeps."""
    columns = ("on kernels", "without", "deviations", "native calls")
    rows = {**TOTALS, "all": sum(TOTALS.values(), Counter())}
    terminalreporter.section("tests of tunedlib")
    terminalreporter.line(f"{'':48}" + "".join(f"{column:>13}" for column in columns))
    for name, totals in rows.items():
        terminalreporter.line(f"{name:48}" + "".join(f"{totals[own]:13,}" for own in columns))
