"""Compiles transforms, and all that they call, into a Program."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pbgen.compiler import accuracy, dispatch, ir, source, tables
from pbgen.compiler.cases import Case, Config
from pbgen.compiler.cells import plans, schedules
from pbgen.compiler.declarations import Rule, Transform
from pbgen.compiler.formulas.forest import NO_TREES, Forest, Trees
from pbgen.compiler.program import Program, reachable
from pbgen.compiler.space import Choice, Instance, Options, Reach, Space, instances_of
from pbgen.compiler.stager import (
    Stager,
    UnsetKnob,
    Workshop,
    stage_feature,
    stage_rule,
    staged_size,
)
from pbgen.compiler.types import BOOL, pointer
from pbgen.compiler.values import Value
from pbgen.errors import CompileError
from pbgen.machine.targets import Target

PYTHON_FRAMES = 4000  # staging takes some ten for each block or call that the author nests
ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000  # the IR is many small objects, nearly all of them kept


@contextmanager
def _room_to_stage() -> Iterator[None]:
    frames, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(frames, PYTHON_FRAMES))
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        sys.setrecursionlimit(frames)
        gc.set_threshold(*thresholds)


@_room_to_stage()
def compile_tunable(
    transforms: Iterable[Transform], target: Target, checked: bool = False, trees: Trees = NO_TREES
) -> Program:
    """Holds every choice, and reads its configuration from tables."""
    compilation = _Compilation(target, checked, None, trees)
    compilation.pending += (i for t in transforms for d in t.dtypes for i in instances_of(t, d))
    space: dict[str, Options] = {}
    for instance in compilation.pending:  # grows as calls are met
        if instance.name not in space:
            space[instance.name] = compilation.explore(instance)
        elif space[instance.name].instance != instance:
            message = f"two transforms are named '{instance.transform.name}'"
            raise CompileError(message, source.position_of(instance.transform.declaration))
    for instance, knobs in compilation.workshop.knobs.items():
        options = space[instance.name]
        for name in (name for name, knob in knobs.items() if knob.owner):
            if not any(name in reach.knobs for reach in options.reach.values()):
                message = (
                    f"no rule of {instance.name} reads its knob '{name}', so it cannot be tuned"
                )
                raise CompileError(message, source.position_of(instance.transform.declaration))
    return compilation.program(_callees_first(space))


@_room_to_stage()
def compile_frozen(
    space: Space, config: Config, target: Target, trees: Trees = NO_TREES
) -> Program:
    """Holds only what `config` chooses, with every knob a constant."""
    compilation = _Compilation(target, False, config, trees)
    for options in space.values():
        compilation.freeze(options, list(options.cases(config)))
    return compilation.program(space)


class _Compilation:
    def __init__(self, target: Target, checked: bool, config: Config | None, trees: Trees) -> None:
        self.workshop = Workshop(
            target, checked, config, self.selector_of, Forest(target.fma, trees)
        )
        self.selectors: dict[Instance, ir.Function] = {}
        self.pending: list[Instance] = []
        self.entries: dict[str, ir.Function] = {}
        self.traces: dict[tuple[Instance, Case], int] = {}

    def program(self, space: Space) -> Program:
        shop = self.workshop
        is_tunable, traces, externals = shop.config is None, (*self.traces,), (*shop.externals,)
        return Program(
            shop.target,
            space,
            self.entries,
            traces,
            externals,
            shop.forest,
            is_tunable,
            shop.checked,
        )

    def selector_of(self, instance: Instance) -> ir.Function:
        if instance not in self.selectors:
            parameters, _ = instance.transform.signature.variables(instance.dtype)
            parameters.append(ir.Var(BOOL, "recursive"))
            self.selectors[instance] = self.workshop.new_function(instance, "select", parameters)
            self.pending += instances_of(instance.transform, instance.dtype)
        return self.selectors[instance]

    def explore(self, instance: Instance) -> Options:
        transform = instance.transform
        cells = plans.analyse(instance, self.workshop) if transform.cell_rules else None
        rules = [*transform.rules, *(schedules.rules(cells) if cells else ())]
        fallback = _fallback(transform, rules)
        variants = dict(pair for rule in rules for pair in self.variants(instance, rule))
        if Choice(fallback) not in variants:
            raise CompileError(
                "a fallback cannot read static knobs", source.position_of(fallback.body)
            )
        features = {
            body.__name__: stage_feature(self.workshop, instance, body)
            for body in transform.features
        }
        functions = {choice.name: function for choice, function in variants.items()} | features
        choices = {choice.name: choice for choice in variants}
        self.add_selector(instance, functions.__getitem__, list(choices), None, fallback.name)
        for name, function in features.items():
            self.add_entry(instance, instance.key(name), partial(_feature, instance, function))
        read, in_variants = self.workshop.knobs.get(instance, {}), self.workshop.in_variants
        knobs = {name: knob for name, knob in read.items() if not in_variants.get(knob)}
        reach = {name: self.reach(instance, function) for name, function in functions.items()}
        return Options(instance, choices, knobs, reach, cells)

    def variants(self, instance: Instance, rule: Rule) -> Iterator[tuple[Choice, ir.Function]]:
        """The rule at every setting of the static knobs that it reads."""
        waiting = [Choice(rule)]
        for choice in waiting:
            try:
                if function := stage_rule(self.workshop, instance, choice):
                    yield choice, function
            except UnsetKnob as unset:
                values = unset.values(len(waiting), rule.body)
                waiting += [Choice(rule, (*choice.statics, (unset.knob, v))) for v in values]

    def freeze(self, options: Options, cases: list[Case]) -> None:
        instance = options.instance
        features = {body.__name__: body for body in instance.transform.features}

        @cache
        def function(name: str) -> ir.Function | None:
            if name in features:
                return stage_feature(self.workshop, instance, features[name])
            return stage_rule(self.workshop, instance, options.choices[name])

        self.add_selector(instance, function, [], cases[:-1], cases[-1].value)

    def add_selector(
        self,
        instance: Instance,
        functions: dispatch.Functions,
        choices: list[str],
        cases: list[Case] | None,
        fallback: str,
    ) -> None:
        selector, signature = self.selector_of(instance), instance.transform.signature
        sizes = {v.name: Value(v) for v in selector.parameters if v.name in signature.size_names}
        with Stager(self.workshop, instance, selector).building():
            sizes = instance.transform.with_main_size(sizes, staged_size)
            trace = partial(self.trace, instance)
            dispatch.stage_selector(
                instance, [*selector.parameters], sizes, functions, choices, cases, fallback, trace
            )
        selector.can_stop = True
        transform, asked = (
            instance.transform,
            {"accuracy": instance.level} if instance.level else {},
        )
        self.add_entry(instance, instance.name, lambda given: transform(**given, **asked))
        if instance.level:
            verified = partial(transform, **asked, verify=True)
            self.add_entry(instance, instance.key("verified"), lambda given: verified(**given))
            self.add_entry(instance, instance.key("metric"), partial(accuracy.measured, transform))

    def trace(self, instance: Instance, case: Case) -> int:
        return self.traces.setdefault((instance, case), len(self.traces))

    def add_entry(
        self, instance: Instance, name: str, call: Callable[[dict[str, Any]], Any]
    ) -> None:
        words = ir.Var(pointer(int), "words")
        entry = self.entries[name] = self.workshop.new_function(
            instance, "entry", [words], role="entry"
        )
        with Stager(self.workshop, instance, entry).building():
            arguments, result = dispatch.read_words(instance, words)
            if (value := call(arguments)) is not None:
                result[0] = value

    def reach(self, instance: Instance, function: ir.Function) -> Reach:
        selectors = {selector: callee.name for callee, selector in self.selectors.items()}
        found = reachable(function, stop=frozenset(selectors))
        statements = [s for own in found if own not in selectors for s in ir.walk(own.body)]
        nodes = [
            n for s in statements for n in ir.subexpressions(*s.inputs) if isinstance(n, ir.Op)
        ]
        read = {node.attribute for node in nodes if node.name == "table"}
        knobs = self.workshop.knobs.get(instance, {})
        return Reach(
            frozenset(name for name in knobs if tables.symbol(instance.key(name)) in read),
            frozenset(selectors[callee] for callee in found if callee in selectors),
            any(isinstance(statement, ir.Spawn) and statement.parallel for statement in statements),
        )


def _fallback(transform: Transform, rules: list[Rule]) -> Rule:
    """Also refuses a transform that lacks anything else."""
    where, names = source.position_of(transform.declaration), [rule.name for rule in rules]
    if transform.accuracy and not transform.metric_helper:
        raise CompileError(f"{transform.name} needs a metric: @{transform.name}.metric", where)
    for rule in (rule for rule in transform.rules if names.count(rule.name) > 1):
        message = f"'{rule.name}' is also the name of a schedule of the cell rules"
        raise CompileError(message, source.position_of(rule.body))
    for rule in (rule for rule in rules if rule.is_fallback):
        return rule
    hint = f"@{transform.name}.fallback, or cell rules"
    raise CompileError(f"{transform.name} needs a rule that always applies: {hint}", where)


def _feature(instance: Instance, feature: ir.Function, arguments: dict[str, Any]) -> Value:
    inputs = instance.transform.signature.flatten(instance.dtype, arguments)
    return Value(*dispatch.call(feature, inputs))


def _callees_first(space: dict[str, Options]) -> Space:
    """Also refuses fallbacks that lead back to themselves, since those might never end."""
    fallbacks = {
        name: options.reach[options.last_resorts[-1]].callees for name, options in space.items()
    }
    try:
        TopologicalSorter(fallbacks).prepare()
    except CycleError as error:
        cycle = error.args[1]
        rule = space[cycle[0]].choices[space[cycle[0]].last_resorts[-1]].rule
        message = f"a fallback cannot recurse: {' calls '.join(reversed(cycle))}"
        raise CompileError(message, source.position_of(rule.body)) from None
    seen: set[str] = set()
    ordered: dict[str, Options] = {}

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for callee in sorted(
                {c for reach in space[name].reach.values() for c in reach.callees}
            ):
                visit(callee)
            ordered[name] = space[name]

    for name in space:
        visit(name)
    return ordered
