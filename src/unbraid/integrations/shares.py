"""Cut blocks of rows that are sorted by channel into shares of whole channels."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self


class Piece(NamedTuple):
    """The rows of one block from `start` up to `stop`."""

    block: int
    start: int
    stop: int


class BlockSummary(NamedTuple):
    """All that the plan needs to know of a block, which is little however many channels it has.

    Attributes:
        first, last: The channels at its ends, which may go on in the blocks beside it.
        cuts: Some of the rows, after the first, at which a channel begins.
    """

    size: int
    first: str | None
    last: str | None
    cuts: list[int]

    @classmethod
    def of(cls, channels: Sequence[str], ends: Sequence[int], *, spacing: int) -> Self:
        """Take each channel of the block, and the row before which it ends."""
        if not channels:
            return cls(0, None, None, [])
        cuts, latest = list[int](), 0
        for start, end in pairwise(ends):
            # The first and the last channel may be the ends of huge ones, so both are cut off.
            if not cuts or end - latest > spacing or end == ends[-1]:
                cuts.append(latest := start)
        return cls(ends[-1], channels[0], channels[-1], cuts)


def plan_shares(outlines: Sequence[BlockSummary], size: int) -> list[list[Piece]]:
    """Return shares of at most `size` rows, or else of one channel.

    The largest is first, since the run cannot end before it does.
    """
    offsets = [0, *accumulate(outline.size for outline in outlines)]
    allowed, channel = [], None
    for offset, outline in zip(offsets, outlines, strict=False):
        if outline.size:
            allowed += [offset] * (outline.first != channel)
            allowed += [offset + cut for cut in outline.cuts]
            channel = outline.last

    cuts = [0]
    for start, end in pairwise([*allowed, offsets[-1]]):
        if start and end - cuts[-1] > size:
            cuts.append(start)
    spans = sorted(pairwise([*cuts, offsets[-1]]), key=lambda span: span[0] - span[1])
    return [_pieces(offsets, start, stop) for start, stop in spans if start < stop]


def _pieces(offsets: list[int], start: int, stop: int) -> list[Piece]:
    """Take a span of all the rows. `offsets` has the first row of each block, and the total."""
    pieces = []
    while start < stop:
        block = bisect_right(offsets, start) - 1
        end = min(stop, offsets[block + 1])
        pieces.append(Piece(block, start - offsets[block], end - offsets[block]))
        start = end
    return pieces
