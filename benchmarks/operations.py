"""Counts the real operations of the DFT's codelets, beside the published split-radix counts."""

from functools import cache, partial

from pbgen.build.library import load_library
from pbgen.compiler.formulas.algebra import Formula
from pbgen.compiler.formulas.codelets import Listing
from pbgen.compiler.formulas.rules import Member, unfolded


@cache
def fewest(fuses: bool, member: Member) -> Formula:
    def count(formula: Formula) -> int:
        return sum(Listing(unfolded(formula, partial(fewest, fuses)), fuses).operations)

    return min(member.breakdowns().values(), key=count)


def main() -> None:
    dft = load_library(only=["fft"]).families[0].module("fourier").DFT
    print("| n | Split radix, published | Additions + multiplications | Additions + fused |")
    print("|---|---|---|---|")
    for n in (4, 8, 16, 32, 64, 3, 5, 7, 9, 12, 13, 15, 25):
        bits = n.bit_length() - 1
        plain, fused = (
            Listing(unfolded(dft(n), partial(fewest, fuses)), fuses).operations
            for fuses in (False, True)
        )
        published = 4 * n * bits - 6 * n + 8 if n == 1 << bits else ""
        counts = (
            f"{2 * own.additions} + {2 * (own.multiplications + own.fused)} = {2 * sum(own)}"
            for own in (plain, fused)
        )
        print(f"| {n} | {published} | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
