"""Batcher's sorting networks (1968) over a list of vectors, unrolled while compiling.

A key's rank in the network is a binary number, whose bits are spread over its row (which vector)
and its lane. A layer of comparators pairs the ranks that differ in one bit. While that bit is a
row bit, the layer is plain min and max. So a bit that is needed is first swapped out of the lanes,
by two shuffles for a pair of vectors, and nothing is swapped back until the end.
"""

from collections.abc import Iterator

from pbgen.lang import Vector, order, shuffle


def merge_exchange(size: int) -> Iterator[tuple[int, int]]:
    """The comparators of odd-even merge sort on a power of two, depth first to spare registers."""

    def merge(wires: range) -> Iterator[tuple[int, int]]:
        if len(wires) == 2:
            yield wires[0], wires[1]
        else:
            yield from merge(wires[::2])
            yield from merge(wires[1::2])
            yield from zip(wires[1:-1:2], wires[2::2], strict=True)

    def sort(wires: range) -> Iterator[tuple[int, int]]:
        if len(wires) > 1:
            yield from sort(wires[: len(wires) // 2])
            yield from sort(wires[len(wires) // 2 :])
            yield from merge(wires)

    return sort(range(size))


def sort_vectors(rows: list[Vector]) -> list[Vector]:
    """Sorts each lane's column with no shuffles at all, and then merges the columns."""
    rows = list(rows)
    for i, j in merge_exchange(len(rows)):
        rows[i], rows[j] = order(rows[i], rows[j])
    height, total = _log2(len(rows)), _log2(len(rows) * len(rows[0]))
    return _Grid(rows, [*range(height)], [*range(height, total)]).merged(range(height, total))


def merge_vectors(first: list[Vector], second: list[Vector]) -> list[Vector]:
    """Merges two sorted sequences of one length."""
    rows = first + second
    width, total = _log2(len(rows[0])), _log2(len(rows) * len(rows[0]))
    return _Grid(rows, [*range(width, total)], [*range(width)]).merged(range(total - 1, total))


def _log2(power: int) -> int:
    return power.bit_length() - 1


def _rank(number: int, bits: list[int]) -> int:
    """What a row or lane number adds to the rank, if its k-th bit is the rank's bits[k]-th."""
    return sum((number >> k & 1) << bit for k, bit in enumerate(bits))


def _number(rank: int, bits: list[int]) -> int:
    return sum((rank >> bit & 1) << k for k, bit in enumerate(bits))


class _Grid:
    def __init__(self, rows: list[Vector], row_bits: list[int], lane_bits: list[int]) -> None:
        self.rows, self.row_bits, self.lane_bits = rows, row_bits, lane_bits
        self.lanes = range(len(rows[0]))

    def merged(self, tops: range) -> list[Vector]:
        """For each top bit, merges the sorted halves that differ in it. Returns rows in order."""
        layers = [(top, bit) for top in tops for bit in range(top, -1, -1)]
        for done, (top, bit) in enumerate(layers):
            if bit in self.lane_bits:
                future = [later for _, later in layers[done:]] + sorted(self.row_bits)[::-1]
                self.swap(max(self.row_bits, key=future.index), bit)
            if bit == top:
                self.reverse_upper_half(top)
            for i, j in self.pairs(bit):
                self.rows[i], self.rows[j] = order(self.rows[i], self.rows[j])
        return self.in_memory_order()

    def pairs(self, bit: int) -> list[tuple[int, int]]:
        step = _number(1 << bit, self.row_bits)
        return [(row, row | step) for row in range(len(self.rows)) if not row & step]

    def reverse_upper_half(self, top: int) -> None:
        """Makes two rising halves one bitonic sequence."""
        row_mask, lane_mask = (
            _number((1 << top) - 1, bits) for bits in (self.row_bits, self.lane_bits)
        )
        old = list(self.rows)
        for _, row in self.pairs(top):
            mirror = old[row ^ row_mask]
            self.rows[row] = shuffle(mirror, mirror, [lane ^ lane_mask for lane in self.lanes])

    def swap(self, row_bit: int, lane_bit: int) -> None:
        """Moves `row_bit` into the lanes and `lane_bit` out."""
        old, pairs = self.lane_bits, self.pairs(row_bit)
        new = [row_bit if bit == lane_bit else bit for bit in old]
        dtype = self.rows[0].dtype
        if dtype.itemsize == 4 and lane_bit == old[0]:
            new[:2] = new[1], new[0]  # taking every other lane is one instruction on all targets
        for i, j in pairs:
            a, b = (self.rows[row].view(f"f{dtype.itemsize}") for row in (i, j))
            for half, row in enumerate((i, j)):
                ranks = (_rank(lane, new) | half << lane_bit for lane in self.lanes)
                self.rows[row] = shuffle(a, b, [_number(r, [*old, row_bit]) for r in ranks]).view(
                    dtype
                )
        self.row_bits = [lane_bit if bit == row_bit else bit for bit in self.row_bits]
        self.lane_bits = new

    def in_memory_order(self) -> list[Vector]:
        width = len(self.lane_bits)
        for bit in reversed(range(width)):
            if bit in self.row_bits:
                in_its_place = self.lane_bits[bit]
                self.swap(bit, in_its_place if in_its_place >= width else max(self.lane_bits))
        rows = [self.rows[_number(row << width, self.row_bits)] for row in range(len(self.rows))]
        return [
            shuffle(row, row, [_number(lane, self.lane_bits) for lane in self.lanes])
            for row in rows
        ]
