"""A profile in words."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pbgen.compiler import source
from pbgen.compiler.cases import Config, Steps
from pbgen.compiler.declarations import Knob
from pbgen.compiler.formulas.forest import Forest
from pbgen.compiler.space import AS_SERIAL, Options, Space
from pbgen.machine.model import modelled, seed_config
from pbgen.machine.record import Machine
from pbgen.report.cells import drawing
from pbgen.tuner.profile import Profile


def in_words(value: Any) -> str:
    if not isinstance(value, Steps):
        return f"{value:.3g}" if isinstance(value, float) else str(value)
    steps = Steps.of(value.starts).starts.items()
    return ", ".join(
        f"{in_words(step)} from {size:,}" if size else in_words(step) for size, step in steps
    )


def _selector(options: Options, config: Config) -> Iterator[str]:
    """In the order in which the selector tries them."""
    key = options.instance.key
    for when, cases in groupby(config[key("inputs")], lambda case: case.when):
        yield f"{f'if {when}' if when else 'first'}: {', else '.join(case.value for case in cases)}"
    if set(config[key("parallel")].values) != {AS_SERIAL}:
        yield f"with several threads: {in_words(config[key('parallel')])}"
    yield f"by size: {in_words(config[key('serial')])}"
    for knob in options.accuracy_variables:
        if any(knob.name in options.reach[name].knobs for name in config[key("serial")].values):
            yield f"{knob.name}: {in_words(config[key(knob.name)])}"
    if accuracy := options.instance.transform.accuracy:
        low, high = options.instance.transform.training.sizes
        share = f"{accuracy.confidence:.1%} of inputs or more"
        yield f"reached on {share}, at sizes {low:,} to {high:,}"


def _heading(profile: Profile) -> str:
    machine = profile.machine
    threads = f"{machine.cores} thread{'s' * (machine.cores > 1)}"
    noise = f"timing noise {machine.noise:.0%}"
    return f"{profile.library} for {machine.cpu}: {machine.target}, {threads}; {noise}"


def _title(name: str, profile: Profile) -> str:
    gains = profile.gains.get(name, {})
    notes = [f"{gains['over_model']}x the model's speed"] if "over_model" in gains else []
    if gains.get("classifier") == "the model":
        notes.append("no trained classifier beat the model's cases")
    elif {"classifier", "over_best_single"} <= gains.keys():
        notes.append(
            f"{gains['classifier']}, {gains['over_best_single']}x the best single landmark"
        )
    return f"{name} ({'; '.join(notes)})" if notes else name


def summary(space: Space, profile: Profile) -> str:
    """What was chosen, for each instance that has a choice."""
    lines = [_heading(profile)]
    for name, options in space.items():
        if len(options.choices) > 1 or options.instance.level:
            lines += [
                _title(name, profile),
                *(f"  {line}" for line in _selector(options, profile.config)),
            ]
    return "\n".join(lines)


def explanation(space: Space, profile: Profile) -> str:
    """Every selector and knob, beside the model's value and its formula."""
    seed, lines = seed_config(space, profile.machine), [_heading(profile)]
    for name, options in space.items():
        tuned, model = (list(_selector(options, config)) for config in (profile.config, seed))
        lines += ["", _title(name, profile), *(f"  {line}" for line in tuned)]
        lines.append(f"  otherwise: {', else '.join(options.last_resorts)}")
        if formula := options.instance.transform.seed:
            lines.append(
                f"  the model, {source.formula(formula)}{', agrees' if tuned == model else ':'}"
            )
            lines += [f"    {line}" for line in model if tuned != model]
        lines += [f"  {line}" for line in drawing(options.cells)] if options.cells else []
        rows = [
            ("knob", "tuned", "modelled", "formula"),
            *knob_rows(options, profile.config, profile.machine),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [
            "  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows if rows[1:]
        ]
    return "\n".join(lines)


def knob_rows(options: Options, config: Config, machine: Machine) -> Iterator[tuple[str, ...]]:
    values: dict[Knob, list[Any]] = {
        k: [config[options.instance.key(n)]] for n, k in options.knobs.items()
    }
    values |= {knob: [] for knob in options.static_knobs}
    for name in dict.fromkeys(case.value for case in options.cases(config)):
        for knob, value in options.choices[name].statics:
            values[knob].append(value)
    for knob, tuned in values.items():
        formula = source.formula(knob.model) if callable(knob.model) else ""
        yield (
            knob.name,
            " and ".join(map(in_words, tuned)) or "unused",
            in_words(modelled(knob, options, machine)),
            formula,
        )


def rule_trees(forest: Forest) -> Iterator[str]:
    """The breakdown that is taken at each size. Its transforms have lines of their own."""
    for use in sorted(
        forest.uses, key=lambda u: (str(u.dtype), u.member.family.name, u.member.sizes)
    ):
        name, tuned = forest.choice(use), forest.trees.get(str(use))
        time = f", in {tuned.nanoseconds:g} ns" if tuned and tuned.nanoseconds else ""
        yield f"{use} by {name}{time} = {forest.breakdowns(use.member)[name]}"
