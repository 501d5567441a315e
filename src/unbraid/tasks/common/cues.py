"""Cues about a pair of slots, for the heads. They read only what a batch shows.

Where the linker has the same cue, its definition is used. Saved models depend on the order of
these tables and on what each name computes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unbraid.features.lookback import Lookback
from unbraid.features.pair_cues import describe_pairs
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array, stack_cues
from unbraid.tasks.common.config import Design

# `Lookback` compares every row with every other, so a large batch is cut up.
_DIALOGUES_AT_ONCE = 32


class _Pairs:
    """All that a cue may read. "I" is the child's speaker, and "they" are the other slot's.

    Attributes:
        own: An index that picks the children's rows from a (batch, slots, ...) array.
        lags: How far before each child each slot is, (batch, children, slots).
        linker: The linker's cues by name. These and the next six are shaped like `lags`.
        before, mine, for_me: Whether each slot is before the child, is mine, and answers me.
        overlap, likeness, lately: A weight for each slot: by the words that it shares with the
            child, by those and its meaning, and by how recent it is.
        style: Each slot's text cues, (batch, slots, cues).
        same, kin: Whether two slots share a speaker, and a thread, (batch, slots, slots).
        answers, aims: Whether the first answers the second, and answers the second's speaker.
    """

    def __init__(self, shown: MessageRows, parents: Array, children: Array, design: Design) -> None:
        count, size = parents.shape
        self.own, self.slots = (np.arange(count)[:, None], children), np.arange(size)
        self.parents, self.lags = parents, children[..., None] - self.slots
        self.before = (self.lags > 0).astype(np.float32)
        self.style = shown.cues[..., len(design.features.history_cues) :]
        people = shown.person[:, None]
        self.same = ((people.swapaxes(1, 2) == people) & (people > 0)).astype(np.float32)
        self.mine = self.same[self.own]

        flat = replace(shown[np.ones((count, size), bool)], position=np.tile(self.slots, count))
        subjects = design.features.subjects(flat.vectors)
        back = Lookback(flat, (self.own[0] * size + children).ravel(), size, subjects)
        names = [name for name, cue in _PLAIN.items() if not callable(cue)]
        found = describe_pairs(back, self.lags.reshape(-1, size), names, ())
        self.linker = {name: found[..., n].reshape(self.lags.shape) for n, name in enumerate(names)}

        asked = np.where(shown.rarity > 0, shown.words, np.int64(-1))[self.own]
        shared = (asked[:, :, :, None, None] == shown.words[:, None, None]).any(2)
        self.overlap = np.log1p((shared * shown.rarity[:, None] ** 2).sum(-1)) * 2
        meaning = np.maximum(self.linker["cosine"] * 1.5, 0) ** 2 / 2
        self.likeness = (self.overlap + meaning) * self.before
        self.lately = self.before * np.exp(-np.abs(self.lags) / 5)

        self.answers = (parents[:, :, None] == self.slots).astype(np.float32)
        self.aims = self.answers @ self.same * (1 - self.same)
        self.for_me = self.aims.swapaxes(1, 2)[self.own]
        roots = np.where(parents >= 0, parents, self.slots)
        for _ in range(size.bit_length()):
            roots = roots[self.own[0], roots]
        self.kin = (roots[:, :, None] == roots[:, None]).astype(np.float32)


_Cue = Callable[[_Pairs], Array]

#: A number stands for the linker's pair cue of that name, times the number.
_PLAIN: dict[str, float | _Cue] = {
    "lag": 3,
    "lag_1": 1,
    "lag_2": 1,
    "opens_dialogue": lambda p: p.slots == 0,
    "mine": 1,
    "their_last": 1,
    "theirs_since": 2,
    # How many other people have spoken since.
    "others_since": lambda p: (
        (p.linker["their_last"] * (1 - p.mine))[..., ::-1].cumsum(-1)[..., ::-1] / 2
    ),
    "mine_since": 2,
    # Whether it comes right after one of my messages, or right before one.
    "follows_me": lambda p: np.roll(p.mine, 1, -1) * (p.slots > 0),
    "precedes_me": lambda p: np.roll(p.mine, -1, -1) * (p.lags > 1),
    # How much they write before the child; whether they write next, or next but one; and after it.
    "theirs_before": lambda p: np.log1p(p.before @ p.same),
    "they_write_next": lambda p: (p.lags == -1) @ p.same,
    "they_write_next_but_one": lambda p: (p.lags == -2) @ p.same,
    "theirs_after": lambda p: np.log1p((p.lags < 0) @ p.same),
    "age": 1.5,
    # The rarity, when it was written, of its words that the child has too.
    "shared_words": lambda p: p.overlap,
    "cosine": 1.5,
    # How like the child are all their messages, and how far apart are the two's text cues.
    "likeness_to_them": lambda p: np.log1p(p.likeness @ p.same),
    "style_gap": lambda p: np.abs(p.style[p.own][:, :, None] - p.style[:, None]).sum(-1) / 3,
    "i_name_them": 1,
    "names_me": 1,
}

#: These read the graph that GIFT attends over.
_FROM_GRAPH: dict[str, _Cue] = {
    # Whether it is the child's parent, by the speaker whom that answers, or in the child's thread.
    "parent": lambda p: p.answers[p.own] * 2,
    "parent_answers_them": lambda p: (p.answers @ p.aims)[p.own] * 2,
    "same_thread": lambda p: p.kin[p.own],
    # Whether it answers me; how much they lately have; and how much I have them, or joined in.
    "answers_me": lambda p: p.for_me * 2,
    "they_answered_me": lambda p: (p.for_me * p.lately) @ p.same * 2,
    "i_answered_them": lambda p: (p.mine * p.lately) @ p.aims * 2,
    "i_joined_its_thread": lambda p: (p.mine * p.lately) @ p.kin * 2,
    # How much anyone has lately answered them, answered it, or written in its thread.
    "they_were_answered": lambda p: p.lately @ p.aims * 2,
    "it_was_answered": lambda p: p.lately @ p.answers * 2,
    "its_thread_is_busy": lambda p: p.lately @ p.kin,
    # How like the child are the answers to them, and the messages of its thread.
    "likeness_to_their_answers": lambda p: np.log1p(p.likeness @ p.aims),
    "likeness_to_its_thread": lambda p: np.log1p(p.likeness @ p.kin),
    "is_a_reply": lambda p: (p.parents >= 0)[:, None],
}


def cues_of(design: Design) -> dict[str, float | _Cue]:
    from_graph = _FROM_GRAPH if design.graph != "none" and design.shape.graph_cues else {}
    return {**_PLAIN, **from_graph} if design.cues else {}


def pair_cues(shown: MessageRows, parents: Array, children: Array, design: Design) -> Array:
    """Describe each child and each slot before it, shaped (batch, children, slots, cues).

    Args:
        shown: Dialogues, whose columns have a leading batch axis. The `person` of a hidden
            speaker, and of padding, is −1.
        parents, children: Slots: each one's parent, and those to describe, (batch, children).
    """
    parts, cues = [], cues_of(design).items()
    for start in range(0, len(shown), _DIALOGUES_AT_ONCE):
        part = slice(start, start + _DIALOGUES_AT_ONCE)
        pairs = _Pairs(shown[part], parents[part], children[part], design)
        values = [cue(pairs) if callable(cue) else pairs.linker[name] * cue for name, cue in cues]
        parts.append(stack_cues(values, pairs.lags.shape) * pairs.before[..., None])
    return np.concatenate(parts)
