"""Selectors, as trees."""

from pbgen.compiler.cases import Case, Steps
from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.space import AS_SERIAL
from pbgen.report.trees import decision_tree
from support import TARGET, as_transform


def plain(nodes):
    return [(node.label, plain(node.children)) if node.children else node.label for node in nodes]


def test_cases_share_their_first_tests_and_keep_their_order():
    def last(a): ...

    (options,) = compile_tunable([as_transform(last)], TARGET).space.values()
    cases = [("a", "n >= 8 and x < 1"), ("b", "n >= 8 and x < 1"), ("c", "n >= 8 and x >= 1")]
    selector = {
        "inputs": tuple(Case.parse(*case) for case in cases),
        "parallel": Steps((AS_SERIAL, "d"), (100,)),
        "serial": Steps(("e",)),
    }
    config = {options.instance.key(part): value for part, value in selector.items()}
    assert plain(decision_tree(options, config)) == [
        ("by input", [("n >= 8", [("x < 1", ["a, else b"]), ("x >= 1", ["c"])])]),
        ("on threads", [("n >= 100", ["d"])]),
        ("by size", ["e"]),
        ("otherwise", ["last"]),
    ]
