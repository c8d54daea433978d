"""Tables of text, which the terminal and the page both show."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import geometric_mean
from typing import Any

from pbgen.machine.record import Machine
from pbgen.report.bench import ALLOWANCE, Result
from pbgen.report.memory import Usage
from pbgen.report.scores import Scores, grouped
from pbgen.report.units import duration, times


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Container[str] = ()  # the headings of the columns that hold numbers


def of_probe(machine: Machine, reported: Mapping[str, Any], differing: Container[str]) -> Table:
    rows = [
        [key, str(value), str(reported.get(key, "")), "disagree" * (key in differing)]
        for key, value in asdict(machine).items()
        if key != "curves"
    ]
    return Table("", ["", "measured", "reported", ""], rows)


def of_scores(scores: Scores) -> Iterator[Table]:
    """The summary comes last, where a terminal leaves it in view."""
    yield from of_cases(scores)
    if scores.against_peers:
        yield of_means(scores.against_peers)


def of_cases(scores: Scores) -> Iterator[Table]:
    headings = ["case", "ours", "peer", "theirs", "ratio", "spread", "target", ""]
    figures = {"ours", "theirs", "ratio", "spread", "target"}
    for title, results in grouped(scores.speed, by_row=True).items():
        yield Table(title, headings, [*map(_case, results)], figures)
    if scores.memory:
        rows = [*map(_usage, scores.memory)]
        yield Table("memory", ["case", "extra", "bound", ""], rows, {"extra", "bound"})


def _case(result: Result) -> list[str]:
    return [
        result.name,
        duration(result.seconds),
        result.peer,
        duration(result.peer_seconds),
        times(result.ratio),
        "" if result.peer == ALLOWANCE else f"{result.spread:.0%}",
        f"{result.target:g}x",
        "missed" * (result.ratio < result.target),
    ]


def _usage(usage: Usage) -> list[str]:
    sizes = (f"{count / 1e6:.1f} MB" for count in (usage.extra_bytes, usage.bound_bytes))
    return [usage.name, *sizes, "missed" * (usage.extra_bytes > usage.bound_bytes)]


def of_means(results: Sequence[Result]) -> Table:
    """For each row and then the whole family: against each case's fastest peer, and any other."""
    rows = []
    for family, all_own in grouped(results, by_row=False).items():
        groups = grouped(all_own, by_row=True)
        for name, own in (
            groups | ({f"{family}: all": all_own} if len(groups) > 1 else {})
        ).items():
            missed = sum(result.ratio < result.target for result in own)
            rows.append([name, "the fastest", *_means([r.ratio for r in own]), str(missed or "")])
            for peer in sorted({peer for result in own for peer in result.others}):
                ratios = [result.others[peer] for result in own if peer in result.others]
                rows.append(["", peer, *_means(ratios), ""])
    figures = ["cases", "least", "mean", "most", "missed"]
    title = "The peer's time over ours; the mean is geometric"
    return Table(title, ["row", "against", *figures], rows, figures)


def _means(ratios: list[float]) -> list[str]:
    return [str(len(ratios)), *map(times, (min(ratios), geometric_mean(ratios), max(ratios)))]
