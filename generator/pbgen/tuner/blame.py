"""Keeps a rule that failed a trial out of the wheel. Every configuration is meant to be correct,
so a failure is a fault in the library, and no other setting of that rule can be trusted."""

from collections.abc import Iterable

from pbgen.compiler.cases import Config, Steps
from pbgen.compiler.declarations import Rule
from pbgen.compiler.space import AS_SERIAL, Options, Space
from pbgen.tuner.race import Failure


def _named(options: Options, config: Config) -> set[str]:
    return {case.value for case in options.cases(config)}


def suspects(space: Space, failure: Failure) -> set[Rule]:
    """The rules in which the failed configuration differs from one that passed."""
    found = set()
    for options in space.values() if failure.incumbent else ():
        assert failure.incumbent
        key, named = options.instance.key, _named(options, failure.config)
        changed = {k for k in options.knobs if failure.config[key(k)] != failure.incumbent[key(k)]}
        own = named - _named(options, failure.incumbent)
        own = own or {name for name in named if options.reach[name].knobs & changed}
        if not own:  # the same rules, at other sizes
            cases = set(options.cases(failure.config)) - set(options.cases(failure.incumbent))
            own = {case.value for case in cases}
        found |= {options.choices[name].rule for name in own}
    return found


def is_indispensable(space: Space, rule: Rule) -> bool:
    """An accuracy level holds only with the rules that it was tuned with."""
    needed = ((o, o.choices if o.instance.level else o.last_resorts) for o in space.values())
    return any(options.choices[name].rule is rule for options, names in needed for name in names)


def without(space: Space, config: Config, rules: Iterable[Rule]) -> Config:
    rules, config = set(rules), dict(config)
    for options in space.values():
        key = options.instance.key
        banned = {name for name, choice in options.choices.items() if choice.rule in rules}
        config[key("inputs")] = tuple(c for c in config[key("inputs")] if c.value not in banned)
        for part, instead in (("serial", options.last_resorts[0]), ("parallel", AS_SERIAL)):
            starts = config[key(part)].starts.items()
            config[key(part)] = Steps.of({s: instead if c in banned else c for s, c in starts})
    return config
