"""Cues about a message and one of its candidate parents.

To add one, add an entry to a table here and its name to a recipe. Never change what a name
computes, since saved models depend on it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from unbraid.chat.mentions import NOBODY
from unbraid.features.lookback import Lookback
from unbraid.features.table import Array, or_zero, stack_cues


class Candidates:
    """All that a pair cue may read. Arrays are (children, candidates), or broadcast to that.

    As in `Lookback`, "I" is the child's speaker and "they" are the candidate's.

    Attributes:
        child, other: The two messages' rows.
        last_target: The person whom my latest message addressed, or −1.
        last_caller: The lag of the latest message that named me, or 0.
    """

    def __init__(self, back: Lookback, lags: Array) -> None:
        self.back, self.table, self.lags = back, back.table, np.maximum(lags, 0)
        self._places = back.each * len(back.lags) + self.lags
        self.child, self.other = back.children[:, None], self.pick(back.others)
        self.them, self.their_target = self.pick(back.them), self.pick(back.their_target)
        self.has_target, self.later = self.their_target != NOBODY, self.pick(back.later)
        self.speaker_cell = self.pick(back.speaker_cell)
        self.target_cell = self.pick(back.target_cell)
        self.seconds = or_zero(self.table.clock[self.child] - self.table.clock[self.other])
        self.overlap, self.cosine = self.pick(back.overlap), self.pick(back.cosine)
        self.is_not_my_last = (back.my_last > 0) & (self.lags != back.my_last)
        last_target = back.their_target[back.each, back.my_last]
        self.last_target = np.where(back.my_last > 0, last_target, -1)
        self.last_caller = back.names_me.argmax(1)[:, None]

    def pick(self, by_lag: Array) -> Array:
        """Return the candidates' values from an array over the whole window."""
        return by_lag.take(self._places)

    def count_since(self, mask: Array) -> Array:
        """Count where `mask` holds, from the candidate up to the child."""
        return self.pick(mask.cumsum(1))

    def theirs(self, mask: Array, weights: Array | None = None) -> Array:
        """Sum the weights, by default `Lookback.fade`, of their messages where `mask` holds."""
        return self.back.total(self.back.speaker_cell, mask, weights)[self.speaker_cell]

    def in_its_turn(self, weights: Array) -> Array:
        """Sum the weights of the messages in the candidate's burst."""
        cells = self._turn_cells
        sums = np.bincount(cells.ravel(), (weights * self.back.earlier).ravel(), cells.size)
        return sums[self.pick(cells)]

    @cached_property
    def _turn_cells(self) -> Array:
        return self.back.each * len(self.back.lags) + self.back.turn

    @cached_property
    def likeness(self) -> Array:
        return self.pick(self.back.likeness)

    @cached_property
    def activity(self) -> Array:
        return self.theirs(self.back.earlier)

    @cached_property
    def word_norms(self) -> Array:
        """The length of each row's vector of word rarities."""
        return np.sqrt(np.square(self.table.rarity).sum(1) + 0.5)


def _shifted(mask: Array, lags: int) -> Array:
    """Return, at each lag, the mask's value one message further back (1) or one nearer (−1)."""
    padded = np.zeros((len(mask), mask.shape[1] + 2), bool)
    padded[:, 1:-1] = mask
    return padded[:, 1 + lags : 1 + lags + mask.shape[1]]


def _replies_to(back: Lookback, people: Array) -> Array:
    return (back.given_parent >= 0) & (back.table.person.take(back.given_parent) == people)


PairCue = Callable[[Candidates], Array]

#: These are 0 for the thread start and for padding.
PAIR_CUES: dict[str, PairCue] = {
    # How many messages back the candidate is.
    "lag": lambda c: np.log1p(c.lags) / 3,
    "lag_1": lambda c: c.lags == 1,
    "lag_2": lambda c: c.lags == 2,
    # How long ago it was written, and whether that is within minutes.
    "age": lambda c: np.log1p(c.seconds) / 6,
    "fresh": lambda c: np.exp(-c.seconds / 100) * ~np.isnan(c.table.clock[c.child]),
    # Whether it is mine, my latest, or newer than my latest; and how much I have written since.
    "mine": lambda c: c.pick(c.back.mine),
    "my_last": lambda c: c.lags == c.back.my_last,
    "after_my_last": lambda c: c.lags < c.back.my_last,
    "mine_since": lambda c: np.log1p(c.count_since(c.back.mine) - c.pick(c.back.mine)) / 2,
    # Whether it is their latest or the one before; and how much they have written since.
    "their_last": lambda c: c.later == 0,
    "their_last_but_one": lambda c: c.later == 1,
    "theirs_since": lambda c: np.log1p(c.later) / 2,
    # How many people have spoken since.
    "speakers_since": lambda c: c.count_since(c.back.earlier & (c.back.later == 0)) / 12,
    # Whether I address or name them, and whether it addresses or names me.
    "i_address_them": lambda c: c.them == c.back.my_target,
    "i_name_them": lambda c: c.pick(c.back.i_name),
    "addresses_me": lambda c: c.their_target == c.back.me,
    "names_me": lambda c: c.pick(c.back.names_me),
    # Whether it is the latest message to name me, and whether they wrote that one.
    "last_to_name_me": lambda c: c.lags == c.last_caller,
    "by_last_to_name_me": lambda c: (
        (c.last_caller > 0) & (c.them == c.back.them[c.back.each, c.last_caller])
    ),
    # Whether it addresses the person whom I address, or whom my latest message did.
    "same_target": lambda c: c.has_target & (c.their_target == c.back.my_target),
    "same_target_as_my_last": lambda c: c.has_target & (c.their_target == c.last_target),
    # Whether my latest message addressed them.
    "my_last_addressed_them": lambda c: c.them == c.last_target,
    # Since the candidate: how often the person I address named me, and whether I addressed them.
    "target_named_me_since": lambda c: (
        c.count_since(c.back.names_me & (c.back.them == c.back.my_target)) / 2
    ),
    "i_addressed_target_since": lambda c: (
        (c.count_since(c.back.mine & (c.back.their_target == c.back.my_target)) > 0)
        & (c.back.my_target != NOBODY)
    ),
    # How much I and they have lately addressed each other; and I and the person it addresses.
    "i_addressed_them": lambda c: np.sqrt(c.back.i_addressed[c.speaker_cell]),
    "they_named_me": lambda c: np.sqrt(c.back.addressed_me[c.speaker_cell]),
    "i_addressed_its_target": lambda c: np.sqrt(c.back.i_addressed[c.target_cell]) * c.has_target,
    "its_target_named_me": lambda c: np.sqrt(c.back.addressed_me[c.target_cell]) * c.has_target,
    # How much they have lately written, been addressed, and addressed the person whom I do.
    "their_activity": lambda c: np.sqrt(c.activity) / 2,
    "their_popularity": lambda c: (
        np.sqrt(c.back.total(c.back.target_cell, c.back.earlier)[c.speaker_cell]) / 2
    ),
    "they_addressed_my_target": lambda c: (
        np.sqrt(c.theirs(c.back.earlier & (c.back.their_target == c.back.my_target)))
        * (c.back.my_target != NOBODY)
    ),
    # How often they have lately written right after me, and I right after them.
    "they_follow_me": lambda c: np.sqrt(c.theirs(c.back.earlier & _shifted(c.back.mine, 1))),
    "i_follow_them": lambda c: np.sqrt(c.theirs(c.back.earlier & _shifted(c.back.mine, -1))),
    # The rare words that the two share: in all, for their lengths, and short of the best match.
    "overlap": lambda c: np.log1p(c.overlap),
    "overlap_share": lambda c: c.overlap / (c.word_norms[c.child] * c.word_norms[c.other]) * 2,
    "overlap_shortfall": lambda c: (
        np.log1p(c.back.overlap.max(1, keepdims=True)) - np.log1p(c.overlap)
    ),
    # Those that the child shares with all their messages, and the candidate with my latest.
    "overlap_with_them": lambda c: np.log1p(
        c.theirs(c.back.overlap > 0, c.back.overlap * c.back.fade)
    ),
    "overlap_with_my_last": lambda c: (
        np.log1p(c.back.all_overlaps[c.back.last_place, c.other]) * c.is_not_my_last
    ),
    # The same comparisons by the cosine of the sentence vectors.
    "cosine": lambda c: c.cosine * 2,
    "cosine_shortfall": lambda c: (c.back.cosine.max(1, keepdims=True) - c.cosine) * 2,
    "cosine_with_them": lambda c: (
        c.theirs(c.back.earlier, c.back.cosine * c.back.fade) / (c.activity + 0.05) * 2
    ),
    "cosine_with_my_last": lambda c: (
        c.back.all_cosines[c.back.last_place, c.other] * c.is_not_my_last * 2
    ),
    # The same by `Lookback.likeness`; and the child against the candidate's whole burst.
    "likeness": lambda c: c.likeness * 3,
    "likeness_shortfall": lambda c: (c.back.likeness.max(1, keepdims=True) - c.likeness) * 3,
    "likeness_with_them": lambda c: (
        c.theirs(c.back.earlier, c.back.likeness * c.back.fade) / (c.activity + 0.05) * 4
    ),
    "likeness_with_burst": lambda c: (
        np.sqrt(c.in_its_turn(np.maximum(c.back.likeness, 0) ** 2)) * 3
    ),
    "overlap_with_burst": lambda c: np.log1p(c.in_its_turn(c.back.overlap)),
    # By tuned vectors: how well the child answers it, alone and against the others; how well it
    # answers its burst and its speaker; and how well my latest message answered it.
    "fit": lambda c: c.back.all_fits[c.back.child_place, c.other] / 2,
    "fit_over_usual": lambda c: c.pick(c.back.fit),
    "fit_with_burst": lambda c: np.log1p(c.in_its_turn(np.maximum(c.back.fit, 0) ** 2)),
    "fit_with_them": lambda c: (
        c.theirs(c.back.earlier, c.back.fit * c.back.fade) / (c.activity + 0.05)
    ),
    "fit_of_my_last": lambda c: (
        (
            c.back.all_fits[c.back.last_place, c.other]
            * (c.is_not_my_last & (c.lags > c.back.my_last))
        )
        / 2
    ),
    # How much of the candidate's wording the child repeats, as a quotation would.
    "repeats_it": lambda c: c.overlap / c.word_norms[c.other] ** 2 * 2,
    # How many turns back it is, how long its burst is, and whether it closes that.
    "turns": lambda c: np.log1p(c.pick(c.back.turn)) / 2,
    "burst_size": lambda c: np.log1p(c.in_its_turn(c.back.earlier)) / 2,
    "closes_burst": lambda c: c.table.person[np.minimum(c.other + 1, c.child)] != c.them,
    # The silence right after it, and the longest one since.
    "silence_after": lambda c: np.log1p(c.pick(c.back.silence_after)) / 6,
    "longest_silence": lambda c: (
        np.log1p(c.pick(np.maximum.accumulate(c.back.silence_after, 1))) / 6
    ),
    # Whether it is seconds, hours and days old.
    "seconds_old": lambda c: np.exp(-c.seconds / 12) * ~np.isnan(c.table.clock[c.child]),
    "hours_old": lambda c: 1 - np.exp(-c.seconds / 10_000),
    "days_old": lambda c: 1 - np.exp(-c.seconds / 300_000),
    # By the platform: whether it replies to me, and how many of the last 32 messages reply to it.
    "given_reply_to_me": lambda c: c.pick(_replies_to(c.back, c.back.me)),
    "given_replies": lambda c: np.log1p(
        (c.back.given_parent[:, None, 1:33] == c.other[:, :, None]).sum(2)
    ),
    # Whether the platform puts the two in one thread.
    "given_same_thread": lambda c: (
        (np.abs(c.table.given_thread[c.other]) == c.table.given_thread[c.child])
        & (c.table.given_thread[c.child] > 0)
    ),
}

#: These describe the thread start, with one value for each child, and are 0 for other candidates.
START_CUES: dict[str, Callable[[Lookback], Array | float]] = {
    # Marks the thread start.
    "start": lambda back: 1.0,
    # How like the child is the likest message in the window.
    "best_cosine": lambda back: back.cosine.max(1) * 2,
    # The same by likeness and by shared words, with nearer messages counting more.
    "best_likeness": lambda back: (back.likeness * back.fade).max(1) * 3,
    "best_overlap": lambda back: np.log1p((back.overlap * back.fade).max(1)),
    # By tuned vectors: how well it answers any message, with nearer ones counting more.
    "best_fit": lambda back: (
        np.log1p(
            (
                np.exp(np.minimum(back.by_lag(back.all_fits), 12)) * back.earlier / (back.lags + 1)
            ).sum(1)
        )
        / 2
    ),
    # Its mean likeness to the last few messages.
    "recent_likeness": lambda back: back.likeness[:, 1:7].mean(1) * 6,
}


def describe_pairs(
    back: Lookback, lags: Array, pair_cues: Sequence[str], start_cues: Sequence[str]
) -> Array:
    """Return the named cues of any candidates in the window, (children, candidates, cues)."""
    candidates = Candidates(back, lags)
    values = [PAIR_CUES[name](candidates) for name in pair_cues]
    cues = stack_cues([*values, *[0.0] * len(start_cues)], lags.shape)
    cues[lags <= 0] = 0
    for column, name in enumerate(start_cues, len(pair_cues)):
        cues[:, 0, column] = START_CUES[name](back)
    return cues
