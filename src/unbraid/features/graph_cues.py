"""Cues that the second pass draws from the draft graph, and from the messages on both sides.

Most cross a view with a relation. A view weighs the messages around the child: its speaker's last
one, say. A relation says how each of those stands to the candidate: shares its thread, say. Their
product, summed, is a cue: "my last message is in this candidate's thread".
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from unbraid.chat.mentions import NOBODY
from unbraid.features.draft import DraftGraph, square
from unbraid.features.lookback import word_overlap
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array, products, stack_cues

#: The cue that the second pass adds its own score to.
DRAFT_SCORE = "draft_log_probability"


class Surroundings:
    """All that a graph cue may read. "I" is the child's speaker.

    Args:
        offsets: Where the nearby messages are, counted from the child.

    Attributes:
        child: Its row, (children, 1).
        other: Each candidate's row, (children, candidates).
        around: The rows on both sides of the child, (children, nearby).
        fade: A weight for each of those, which falls with its distance.
        past, future, own: Which of those are earlier, are later, and are mine.
        candidate, nearby: `other` and `around`, shaped to broadcast to (children, candidates,
            nearby).
        answers, kin, cosine: For every two rows: the probability that the first answers the
            second, that they share a thread, and the cosine of their sentence vectors.
        starts: For every row, the probability that it starts a thread.
    """

    def __init__(
        self,
        table: MessageRows,
        graph: DraftGraph,
        children: Array,
        lags: Array,
        subjects: Array,
        offsets: Array,
    ) -> None:
        self.table, self.graph, self.child = table, graph, children[:, None]
        self.ahead, self.lags = graph.ahead[self.child], np.maximum(lags, 0)
        behind = np.minimum(self.child, table.position[self.child])
        visible = (-behind <= offsets) & (self.ahead >= offsets) & (offsets != 0)
        self.other = self.child - self.lags
        self.around = np.where(visible, self.child + offsets, self.child)
        self.past, self.future = visible & (offsets < 0), visible & (offsets > 0)
        self.fade = np.exp(-np.abs(offsets) / 20)
        self.own = table.person[self.around] == table.person[self.child]
        self.candidate, self.nearby = self.other[:, :, None], self.around[:, None, :]
        self._cells = self.candidate * len(table) + self.nearby

        self.answers, kin = square(graph.links), square(graph.kinship)
        self.starts, self.kin = self.answers.diagonal().copy(), np.maximum(kin, kin.T)
        np.fill_diagonal(self.answers, 0)
        compared = np.flatnonzero(np.bincount(self.other.ravel()))
        self.cosine = np.zeros_like(self.kin)
        self.cosine[compared] = products(subjects[compared], subjects)

    def between(self, matrix: Array) -> Array:
        """Return a matrix's value for each candidate and each nearby message."""
        return matrix.ravel()[self._cells]

    def aimed(self, rows: Array, at: Array) -> Array:
        """Return how likely each row is to be for the speaker of `at`: by name, or by the draft."""
        named = self.table.addressed[rows] != NOBODY
        target = np.where(named, self.table.addressed[rows], self.graph.target[rows])
        share = np.where(named, np.float32(1), self.graph.target_share[rows])
        return (target == self.table.person[at]) * share

    @cached_property
    def link(self) -> Array:
        """The draft's probability of each candidate."""
        return self.graph.links[self.child, self.lags]

    @cached_property
    def same_thread(self) -> Array:
        return self.between(self.kin)

    @cached_property
    def thread(self) -> Array:
        """How likely each earlier nearby message is to be in each candidate's thread."""
        return self.same_thread * self.past[:, None]

    def over_thread(self, values: Array) -> Array:
        """Sum a value of each nearby message over the earlier part of each candidate's thread."""
        return (self.thread @ values.astype(np.float32)[:, :, None])[..., 0]

    @cached_property
    def age(self) -> Array:
        """The seconds between the child and each nearby message."""
        return np.abs(np.nan_to_num(self.table.clock[self.child] - self.table.clock[self.around]))

    @cached_property
    def surplus(self) -> Array:
        """`likeness`, less its mean over the earlier messages."""
        usual = (self.likeness * self.past).sum(1) / (self.past.sum(1) + 2)
        return self.likeness - usual[:, None]

    @cached_property
    def overlap(self) -> Array:
        """The words that the child shares with each nearby message."""
        overlap = word_overlap(self.table, self.child[:, 0])
        return np.minimum(np.take_along_axis(overlap, self.around, 1), 2)

    @cached_property
    def fit(self) -> Array:
        """How well the child answers each nearby message, or that one the child if it is later."""
        fits = self.table.fits(np.arange(len(self.table)))
        return np.where(self.future, fits[self.around, self.child], fits[self.child, self.around])

    @cached_property
    def likeness(self) -> Array:
        """The cosine of the child and each nearby message."""
        return self.cosine[self.child, self.around]


GraphCue = Callable[[Surroundings], Array]

#: Each is (children, candidates).
GRAPH_CUES: dict[str, GraphCue] = {
    # What the draft makes of this link, and of the two sharing a thread.
    DRAFT_SCORE: lambda s: np.log(s.link + 1e-4) / 4,
    "draft_probability": lambda s: s.link * 2,
    "draft_same_thread": lambda s: s.kin[s.child, s.other] * 2,
    # Whether the candidate starts its thread, and how much of that is after it and before it.
    "starts_its_thread": lambda s: s.starts[s.other],
    "thread_after": lambda s: np.log1p((s.thread * (s.nearby > s.candidate)).sum(2)),
    "thread_before": lambda s: np.log1p((s.thread * (s.nearby < s.candidate)).sum(2)) / 2,
    # The child's mean cosine with that thread.
    "thread_cosine": lambda s: (
        (s.thread * s.likeness[:, None]).sum(2) / (s.thread.sum(2) + 0.1) * 2
    ),
    # The words that it shares with that thread, and how like it that thread is, above the usual.
    "thread_overlap": lambda s: np.log1p(s.over_thread(s.overlap)),
    "thread_likeness": lambda s: s.over_thread(s.surplus) / np.sqrt(s.thread.sum(2) + 1) * 3,
    # By tuned vectors: how well the child answers that thread, and the next messages the child.
    "thread_fit": lambda s: s.over_thread(s.fit) / (s.thread.sum(2) + 0.5),
    "future_fit": lambda s: (
        np.log1p((np.maximum(s.fit, 0) ** 2 * s.future * ~s.own).sum(1, keepdims=True)) / 2
    ),
    # How much of that thread is mine, and how much is from the last minutes and the last hours.
    "thread_mine": lambda s: np.log1p(s.over_thread(s.own)),
    "thread_minutes": lambda s: np.log1p(s.over_thread(np.exp(-s.age / 300))),
    "thread_hours": lambda s: np.log1p(s.over_thread(np.exp(-s.age / 20_000))),
    # How many later messages are in sight.
    "lookahead": lambda s: np.log1p(s.ahead) / 2,
}

#: Each is (children, nearby).
VIEWS: dict[str, GraphCue] = {
    # My latest message, and all my recent ones.
    "my_last": lambda s: s.own & s.past & ((s.own & s.past)[:, ::-1].cumsum(1)[:, ::-1] == 1),
    "my_past": lambda s: (s.own & s.past) * s.fade,
    # Recent messages: all, those for me, and those like the child.
    "past": lambda s: s.past * s.fade / 2,
    "past_for_me": lambda s: s.past * s.aimed(s.around, s.child) * s.fade,
    "past_alike": lambda s: s.past * (np.maximum(s.likeness, 0) ** 2 + s.overlap / 2) * s.fade,
    # The next messages: mine, all, and those that answer the child or me.
    "my_future": lambda s: (s.own & s.future) / np.maximum((s.own & s.future).cumsum(1), 1),
    "future": lambda s: s.future * s.fade / 2,
    "future_for_me": lambda s: (
        (s.future & ~s.own) * np.maximum(s.answers[s.around, s.child], s.aimed(s.around, s.child))
    ),
    # The next messages that the draft puts in the child's thread, and those like the child.
    "future_thread": lambda s: s.future * s.kin[s.around, s.child] * s.fade / 2,
    "future_alike": lambda s: (
        s.future * (np.maximum(s.surplus, 0) ** 2 * 2 + s.overlap / 2) * s.fade
    ),
}

#: Each is (children, candidates, nearby).
RELATIONS: dict[str, GraphCue] = {
    # The nearby message answers the candidate, is answered by it, or shares its thread.
    "answers_it": lambda s: s.between(s.answers.T),
    "answered_by_it": lambda s: s.between(s.answers),
    "same_thread": lambda s: s.same_thread,
    # It has the candidate's speaker, or is for that speaker; or the candidate is for its speaker.
    "same_speaker": lambda s: s.table.person[s.candidate] == s.table.person[s.nearby],
    "for_its_speaker": lambda s: s.aimed(s.nearby, s.candidate),
    "by_its_target": lambda s: s.aimed(s.candidate, s.nearby),
    # Its text is like the candidate's.
    "alike": lambda s: np.maximum(s.between(s.cosine), 0) ** 2 * (s.candidate != s.nearby) * 2,
}


def describe_graph(
    seen: Surroundings, cues: Sequence[str], relations: Sequence[str], views: Sequence[str]
) -> Array:
    """Return the named cues, then each relation crossed with each view, on the last axis."""
    related = np.stack([RELATIONS[name](seen) for name in relations], 2, dtype=np.float32)
    weighed = np.stack([VIEWS[name](seen) for name in views], 2, dtype=np.float32)
    crossed = (related @ weighed[:, None]).reshape(*seen.lags.shape, -1)
    plain = stack_cues([GRAPH_CUES[name](seen) for name in cues], seen.lags.shape)
    return np.concatenate([plain, np.sqrt(crossed + 0.01) - 0.1], 2)
