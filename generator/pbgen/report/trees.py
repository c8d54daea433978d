"""Selectors and rule trees, as nodes for the page to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from pbgen.compiler.cases import Case, Config, Steps
from pbgen.compiler.formulas.forest import Forest, Use
from pbgen.compiler.formulas.rules import members
from pbgen.compiler.space import AS_SERIAL, Options


@dataclass(frozen=True)
class Node:
    label: str
    children: Sequence["Node"] = ()
    is_choice: bool = False  # and not a test
    note: str = ""
    hint: str = ""  # shown on hovering


def decision_tree(options: Options, config: Config) -> list[Node]:
    """The branches, in the order in which a call tries them."""
    key, size = options.instance.key, options.instance.transform.main_size
    branches = {
        "by input": [*_branches(config[key("inputs")])],
        "on threads": _steps(config[key("parallel")], size),
        "by size": _steps(config[key("serial")], size),
        "otherwise": [_chain(options.last_resorts)],
    }
    return [Node(label, children) for label, children in branches.items() if children]


def _chain(choices: Sequence[str]) -> Node:
    return Node(", else ".join(choices), is_choice=True)


def _steps(steps: Steps, size: str) -> list[Node]:
    return [*_branches([case for case in steps.cases(size) if case.value != AS_SERIAL])]


def _branches(cases: Sequence[Case]) -> Iterator[Node]:
    """Neighbours that begin with the same condition share its node."""
    for first, group in groupby(cases, lambda case: case.conditions[:1]):
        rest = [Case(case.value, case.conditions[1:]) for case in group]
        if first:
            yield Node(str(first[0]), [*_branches(rest)])
        else:
            yield _chain([case.value for case in rest])


def rule_trees(forest: Forest, uses: Sequence[Use]) -> dict[str, list[Node]]:
    """By linear transform and dtype, the largest first. Parts have no trees of their own."""
    inner = {part for use in uses for part in _parts(forest, use)}
    groups: dict[str, list[Node]] = {}
    roots = sorted((use for use in uses if use not in inner), key=lambda use: -use.member.shape[0])
    for use in roots:
        name = f"{use.member.family.name}[{use.dtype}]"
        groups.setdefault(name, []).append(_rule_tree(forest, use, set()))
    return dict(sorted(groups.items()))


def _parts(forest: Forest, use: Use) -> list[Use]:
    formula = forest.breakdowns(use.member)[forest.choice(use)]
    return [*{Use.of(member, use.dtype): None for member in members(formula)}]


def _rule_tree(forest: Forest, use: Use, drawn: set[Use]) -> Node:
    """A transform that is in `drawn` is not unfolded again."""
    label = str(use.member)
    if use in drawn:
        return Node(label)
    drawn.add(use)
    name, tuned = forest.choice(use), forest.trees.get(str(use))
    time = f", {tuned.nanoseconds:g} ns" if tuned and tuned.nanoseconds else ""
    children = [_rule_tree(forest, part, drawn) for part in _parts(forest, use)]
    return Node(label, children, True, name + time, str(forest.breakdowns(use.member)[name]))
