"""How each message stands to every one in the window before it.

Choosing candidates and describing them both start from these arrays, so each is computed once,
and only if something asks for it.
"""

from functools import cached_property

import numpy as np

from unbraid.chat.mentions import NOBODY
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array, or_zero, products


class Lookback:
    """Arrays shaped (children, window + 1), indexed by lag. A child is a message to be linked.

    In the names, "I" is the child's speaker and "they" are the earlier message's.

    Args:
        children: The rows to link, in any of the table's channels.
        subjects: The part of each row's sentence vector that is compared.

    Attributes:
        others: The earlier message's row. Where the channel has none, the child's own.
        earlier: Whether the channel has such a message.
        depth: How many such messages it has, (children, 1).
        my_target, their_target: The person addressed.
        mine, i_name, names_me: Whether I wrote it, name its speaker, or am named in it.
        my_last: The lag of my latest message, or 0; (children, 1).
        fade: A weight that falls with the lag.
    """

    def __init__(self, table: MessageRows, children: Array, window: int, subjects: Array) -> None:
        self.table, self.children, self.lags = table, children, np.arange(window + 1)
        self.subjects, self._precise = subjects, subjects.astype(np.float64)
        self.each = np.arange(len(children))[:, None]
        self.depth = np.minimum(np.minimum(children, table.position[children]), window)[:, None]
        exists = self.depth >= self.lags
        self.earlier = exists & (self.lags > 0)
        self.others = np.where(exists, children[:, None] - self.lags, children[:, None])
        self.me, self.my_target = table.person[children, None], table.addressed[children, None]
        self.them = table.person.take(self.others)
        self.their_target = table.addressed.take(self.others)
        self.mine = self.earlier & (self.them == self.me)
        self.i_name = self.earlier & (table.named[children].T[:, :, None] == self.them).any(0)
        self.names_me = self.earlier & (table.named.T.take(self.others, 1) == self.me).any(0)
        self.my_last = self.mine.argmax(1)[:, None]
        self.fade = np.exp(-self.lags / 16).astype(np.float32)[None].repeat(len(children), 0)

        # A cell for each child and person lets one bincount sum any array by person.
        people = np.concatenate([[NOBODY], table.person, table.addressed])
        roll, numbered = _distinct(people)
        self._speakers = numbered[1 : 1 + len(table)]
        self._n_cells = len(children) * len(roll)
        self.speaker_cell = self.each * len(roll) + self._speakers.take(self.others)
        self.target_cell = self.each * len(roll) + numbered[1 + len(table) :].take(self.others)

        # Texts are compared with the child's, and with that of my latest message.
        compared = np.concatenate([children, children - self.my_last[:, 0]])
        self._compared, places = _distinct(compared)
        self.child_place, self.last_place = places.reshape(2, -1, 1)

    def total(self, cells: Array, mask: Array, weights: Array | None = None) -> Array:
        """Sum the weights, by default `fade`, where `mask` holds. Index the result by cell."""
        weights = self.fade if weights is None else weights
        if mask is self.earlier:  # It holds nearly everywhere, so picking would save nothing.
            return np.bincount(cells.ravel(), (weights * mask).ravel(), self._n_cells)
        (places,) = mask.ravel().nonzero()
        return np.bincount(cells.take(places), weights.take(places), self._n_cells)

    @cached_property
    def i_addressed(self) -> Array:
        """By cell: how much I have lately addressed that person."""
        return self.total(self.target_cell, self.mine)

    @cached_property
    def addressed_me(self) -> Array:
        """By cell: how much that person has lately named me."""
        return self.total(self.speaker_cell, self.names_me)

    @cached_property
    def later(self) -> Array:
        """How many more messages they wrote before the child."""
        speaker = self._speakers
        after = np.arange(len(speaker)) + 1
        written = np.zeros((len(speaker) + 1, speaker.max() + 1), np.int16)
        written[after, speaker] = 1
        written = written.cumsum(0, dtype=np.int16)
        cells = self.children[:, None] * written.shape[1] + speaker.take(self.others)
        return np.maximum(written.take(cells) - written[after, speaker].take(self.others), 0)

    @cached_property
    def all_overlaps(self) -> Array:
        """`word_overlap` with every row. Index it by `child_place` or `last_place`."""
        return word_overlap(self.table, self._compared)

    @cached_property
    def all_cosines(self) -> Array:
        """The same for the cosine of the sentence vectors."""
        return products(self._precise[self._compared], self._precise)

    @cached_property
    def all_fits(self) -> Array:
        """The same for `MessageRows.fits`."""
        return self.table.fits(self._compared)

    @cached_property
    def fit(self) -> Array:
        """How well the child answers each message, less how well it answers those nearby."""
        fit, weights = self.by_lag(self.all_fits), self.fade * self.earlier
        usual = (fit * weights).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1)
        return (fit - usual) * self.earlier

    @cached_property
    def overlap(self) -> Array:
        return self.by_lag(self.all_overlaps)

    @cached_property
    def cosine(self) -> Array:
        return self.by_lag(self.all_cosines)

    @cached_property
    def likeness(self) -> Array:
        """The cosine once the window's mean vector is taken from both.

        Otherwise a channel's language or trade would make all its messages alike.
        """
        rows, child = np.arange(len(self.table)), self.children[:, None]
        in_window = ((rows < child) & (rows >= child - self.depth)).astype(np.float64)
        means = (in_window @ self._precise / (self.depth + 4)).astype(np.float32)
        with_mean = products(means, self._precise).take(self.each * len(self.table) + self.others)
        size = np.square(means).sum(1)
        squares = np.square(self.subjects).sum(1).take(self.others) - 2 * with_mean + size[:, None]
        centred = self.cosine - with_mean - with_mean[:, :1] + size[:, None]
        return centred / np.sqrt(np.abs(squares * squares[:, :1]) + 0.01) * self.earlier

    @cached_property
    def silence_after(self) -> Array:
        """The seconds between each message and the next."""
        clock, gaps = self.table.clock, np.zeros(len(self.table), np.float32)
        gaps[:-1] = or_zero(clock[1:] - clock[:-1])
        return gaps.take(self.others) * self.earlier

    @cached_property
    def turn(self) -> Array:
        """How often the speaker has changed since. One person's burst of lines is one turn."""
        changes = np.zeros(self.them.shape, np.int16)
        changes[:, 1:] = self.them[:, 1:] != self.them[:, :-1]
        return changes.cumsum(1, dtype=np.int16)

    @cached_property
    def given_parent(self) -> Array:
        """The row that the platform says each message replies to, or −1 if not in the window."""
        lag = self.table.given_lag.take(self.others)
        in_sight = (lag > 0) & (self.lags + lag <= self.depth)
        return np.where(in_sight, self.others - lag, -1)

    def by_lag(self, with_every_row: Array) -> Array:
        return with_every_row.take(self.child_place * len(self.table) + self.others) * self.earlier


def _distinct(values: Array) -> tuple[Array, Array]:
    """Return the distinct values in order, and each value's place among them."""
    in_order = np.sort(values)
    distinct = in_order[np.concatenate([[True], in_order[1:] != in_order[:-1]])]
    return distinct, distinct.searchsorted(values)


def word_overlap(table: MessageRows, rows: Array) -> Array:
    """Return the summed rarity of the words that each of `rows` shares with every message."""
    words, rarity = table.words, table.rarity
    # Sorting each word together with its place is much quicker than a stable argsort.
    places = rarity.ravel().nonzero()[0]
    entries = np.sort(words.take(places).astype(np.uint64) << 32 | places.astype(np.uint64))
    index, places = entries >> 32, entries.astype(np.uint32)
    owners, weights = places // words.shape[1], rarity.take(places)
    run_ends = index.searchsorted(index, "right")
    firsts = np.zeros(words.size, np.int64)
    firsts[places] = index.searchsorted(index)
    # Each word of `rows` has a run of matches in that sorted index. List them all.
    askers, asked = np.nonzero(rarity[rows])
    first = firsts[rows[askers] * words.shape[1] + asked]
    counts = run_ends[first] - first
    matches = np.arange(counts.sum()) + (first - counts.cumsum() + counts).repeat(counts)
    cells = (askers * len(words)).repeat(counts) + owners[matches]
    shared = rarity[rows[askers], asked].repeat(counts) * weights[matches]
    sums = np.bincount(cells, shared, len(rows) * len(words))
    return sums.reshape(len(rows), -1).astype(np.float32)
