"""Each technique, and the whole search, on a simulated clock."""

import math
import random

import pytest

from pbgen.compiler.cases import Steps
from pbgen.tuner import blame
from pbgen.tuner.axes import knob_axes
from pbgen.tuner.bandit import Bandit
from pbgen.tuner.bottom_up import grow
from pbgen.tuner.ensemble import Ensemble
from pbgen.tuner.finals import final
from pbgen.tuner.landmarks import adapt
from pbgen.tuner.line_search import orthogonal, tune_cutoffs, tune_knobs
from pbgen.tuner.race import IncumbentFailed
from pbgen.tuner.store import Store
from pbgen.tuner.techniques import TECHNIQUES
from simulation import NAME, OPTIMUM, Simulation, penalty, search, seed, space, true_cost

SERIAL = f"{NAME}.serial"


def with_knobs(config, **knobs):
    return config | {f"{NAME}.{name}": value for name, value in knobs.items()}


BEST = with_knobs(
    seed(), **OPTIMUM, width=Steps((2, 16), (2000,)), serial=Steps(("quadratic", "halving"), (128,))
)


def session_on(simulation):
    return search(simulation).session(NAME)


def traps(config, used):
    """Beside the optimum lie settings that crash, hang and answer wrongly."""
    if config[f"{NAME}.unroll"] == 16:
        return "crashed with SIGSEGV"
    if config[f"{NAME}.block"] == 256:
        return "hung"
    return "gave a wrong result" if config[f"{NAME}.balance"] > 0.85 else None


def excess(config, pattern="random"):
    return max(
        true_cost(config, pattern, n) / true_cost(BEST, pattern, n) for n in (700, 5000, 50_000)
    )


@pytest.mark.parametrize("trial", range(3))
@pytest.mark.parametrize(
    "techniques",
    [*([kind] for kind in TECHNIQUES), TECHNIQUES],
    ids=lambda kinds: "+".join(k.__name__ for k in kinds),
)
def test_each_technique_finds_the_optimum_and_rejects_bad_candidates(techniques, trial):
    simulation = Simulation(problem=traps, rng=random.Random(trial))
    session, config = session_on(simulation), with_knobs(seed(), unroll=1 + trial)
    axes = list(knob_axes(session.options, config, ["quadratic"]))
    ensemble = Ensemble(session, config, axes, session.workload([1024]), techniques)
    for _ in range(600):
        config = ensemble.step(config)
    assert penalty(seed()) > 3 and penalty(config) < 1.08
    assert session.referee.failures and not any(traps(run, ()) for run in simulation.runs)
    assert all(run[f"{NAME}.unroll"] * run[f"{NAME}.block"] <= 8192 for run in simulation.runs)


def test_orthogonal_search_finds_the_optimum_and_rejects_bad_candidates():
    session, config = session_on(Simulation(problem=traps)), seed()
    for _ in range(3):
        axes = knob_axes(session.options, config, ["quadratic"])
        config = orthogonal(session, config, axes, session.workload([1024]))
    assert penalty(config) < 1.08
    assert {failure.problem for failure in session.referee.failures} == {
        "crashed with SIGSEGV",
        "hung",
        "gave a wrong result",
    }


def test_the_population_composes_rules_by_size_and_rejects_a_wrong_one():
    session = session_on(Simulation())
    config = grow(session, BEST | {SERIAL: Steps(("slow",))}, "serial")
    assert (
        config[SERIAL].values == ("quadratic", "halving") and 64 < config[SERIAL].cutoffs[0] <= 257
    )
    assert {rule.name for f in session.referee.failures for rule in blame.suspects(space(), f)} == {
        "tempting"
    }


@pytest.mark.parametrize("start", [65, 257])
def test_n_ary_search_moves_a_cutoff_to_the_crossover(start):
    config = BEST | {SERIAL: Steps(("quadratic", "halving"), (start,))}
    (cutoff,) = tune_cutoffs(session_on(Simulation(0.003)), config)[SERIAL].cutoffs
    assert 96 < cutoff <= 192


def test_a_knob_gets_a_value_for_each_size_and_unreachable_ones_are_left_alone():
    simulation = Simulation()
    width = tune_knobs(session_on(simulation), with_knobs(BEST, width=Steps((8,))))[f"{NAME}.width"]
    assert (width.at(300), width.at(30_000)) == (2, 16)
    assert {run[f"{NAME}.unused"] for run in simulation.runs} == {5}


def test_races_see_small_gains_through_drift_and_spikes_and_give_ties_to_the_incumbent():
    worse, twin = with_knobs(BEST, balance=0.6), with_knobs(BEST, unused=1)

    def wins(incumbent, challenger):
        sessions = (
            session_on(Simulation(0.015, rng=random.Random(k), clock=k)) for k in range(100)
        )
        return sum(
            s.best(incumbent, [challenger], s.workload([64])) is challenger for s in sessions
        )

    assert wins(worse, BEST) >= 95 and wins(BEST, worse) == 0 and wins(BEST, twin) <= 8


def test_clear_losers_are_timed_once_and_close_rivals_often():
    simulation = Simulation(0.02)
    session, loser, close = session_on(simulation), seed(), with_knobs(BEST, balance=0.62)
    session.referee.race(close, [loser, BEST], session.workload([64]))
    assert simulation.runs.count(loser) == 1 and simulation.runs.count(BEST) > 4


def test_a_finalist_that_loses_at_one_size_is_mended_and_not_dropped():
    late = BEST | {SERIAL: Steps(("quadratic", "halving"), (2048,))}
    flawed = BEST | {SERIAL: Steps(("quadratic", "halving") * 2, (33, 65, 128))}
    config, gain = final(session_on(Simulation()), late, [flawed])
    assert gain > 1.1 and config == BEST


def test_the_classifier_uses_cheap_features_and_shuns_a_costly_one():
    config, report = adapt(session_on(Simulation()), BEST)
    assert report["over_best_single"] > 1.2
    assert "costly_oracle" not in {
        c.test for case in config[f"{NAME}.inputs"] for c in case.conditions
    }
    assert excess(config) < 1.02
    assert all(true_cost(config, kind, 9000) < 3 * 9000 for kind in ("ordered", "repeated"))


@pytest.mark.parametrize("trial", range(3))
def test_the_whole_search_comes_close_to_the_optimum(trial):
    simulation = Simulation(rng=random.Random(trial))
    config = search(simulation).run(seed(), budget=60)
    assert excess(seed()) > 5 and excess(config) < 1.1
    assert "tempting" not in repr(config) and simulation.clock < 60


@pytest.mark.parametrize("trial", range(3))
def test_the_result_is_no_slower_than_the_seed_on_a_very_noisy_machine(trial):
    config = search(Simulation(0.15, rng=random.Random(trial))).run(BEST, budget=60)
    assert excess(config) < 1.06


@pytest.mark.parametrize("deadline", [0.001, 0.05, 0.4])
def test_the_deadline_holds(deadline):
    simulation = Simulation()
    config = search(simulation, deadline=deadline).run(seed(), budget=60)
    assert simulation.clock < deadline + 0.001 and excess(config) <= excess(seed())


def test_an_interrupted_search_resumes_without_measuring_again(tmp_path):
    class Interrupted(Simulation):
        def cost(self, *arguments):
            if len(self.runs) == len(whole.runs) * 3 // 4:
                raise KeyboardInterrupt
            return super().cost(*arguments)

    whole, resumed = Simulation(), Simulation()
    search(whole).run(seed(), math.inf)
    with pytest.raises(KeyboardInterrupt):
        search(Interrupted(), Store(tmp_path / "store")).run(seed(), math.inf)
    again = search(resumed, Store(tmp_path / "store"))
    assert excess(again.run(seed(), math.inf)) < 1.1
    assert len(resumed.runs) < len(whole.runs) / 2 and again.referee.failures


def test_a_failing_seed_stops_the_search():
    with pytest.raises(IncumbentFailed):
        search(Simulation(problem=lambda config, used: "hung")).run(seed(), 60)


def test_the_bandit_follows_the_arm_that_pays_now():
    bandit, rng, plays = Bandit(), random.Random(0), []
    for turn in range(400):
        plays.append(bandit.choose("abc"))
        bandit.record(plays[-1], plays[-1] == "ab"[turn >= 200] and rng.random() < 0.5)
    assert plays[100:200].count("a") > 70 and plays[300:].count("b") > 70 and "c" in plays[300:]
