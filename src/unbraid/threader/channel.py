"""The model's view of one channel: a sliding window of its latest spoken messages.

Every input is a function of the `context` rows before a message and of the rows that it may look
ahead to. So scores do not depend on how the channel is cut into calls.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unbraid.chat import Message
from unbraid.threader.constraints import open_lags
from unbraid.threader.graph_cues import (
    Draft,
    blank_draft_columns,
    draft_columns,
    shortlist,
    with_graph_cues,
)
from unbraid.threader.inputs import pass_inputs
from unbraid.threader.message_cues import Describer
from unbraid.threader.model import Model
from unbraid.threader.pair_cues import HISTORY, NO_CANDIDATE, Pairs, describe_pairs
from unbraid.threader.resolver import Precedent
from unbraid.threader.table import Array, Table, join, length, take


@dataclass
class Channel:
    """All that is remembered about a channel, apart from its ids.

    Attributes:
        table: The window's rows.
        labels: Their ids and given threads.
        waiting: The candidates of its last rows, which are drafted but not yet scored for good.
        precedents: How the rows before those were resolved.
    """

    describer: Describer = field(default_factory=Describer)
    table: Table = field(default_factory=dict)
    labels: list[tuple[str | None, str | None]] = field(default_factory=list)
    waiting: Table = field(default_factory=dict)
    precedents: list[Precedent] = field(default_factory=list)

    def draft(self, model: Model, messages: Sequence[Message], rows: Table, single: bool) -> None:
        """Run the first pass over the next spoken messages, which `rows` describes."""
        start = length(self.table)
        table = self._extended(rows)
        self.labels += [(message.id, message.thread) for message in messages]
        allowed, constrained = open_lags(messages, self.labels, single=single)
        pairs = describe_pairs(table, start, length(table), allowed & constrained[:, None])
        allowed = np.take_along_axis(allowed, pairs.lags, 1) & (pairs.lags != NO_CANDIDATE)
        logits = np.where(allowed, model.run("draft", pass_inputs(table, start, pairs)), -np.inf)

        if model.config.refine:
            draft = Draft(pairs, softmax(logits))
            columns = draft_columns(table, self.table, draft)
            columns["ahead"] = np.zeros(len(messages), np.int64)
            pairs, kept = shortlist(draft)
            whole = table | self._extended(columns)
            new = {"cues": pairs.cues, "logits": np.take_along_axis(logits, kept, 1)}
        else:
            whole, new = table, {"logits": logits}
        self.table = whole
        self.waiting = join([self.waiting, new | {"lags": pairs.lags}])

    def score(self, model: Model, ahead: Sequence[int]) -> tuple[Array, Array]:
        """Return candidate lags and their probabilities for the first waiting rows.

        Args:
            ahead: For each row to score, how many later rows it may see.
        """
        start = length(self.table) - length(self.waiting)
        now = take(self.waiting, slice(len(ahead)))
        self.waiting = take(self.waiting, slice(len(ahead), None))
        logits = now["logits"]
        if model.config.refine:
            self.table["ahead"][start : start + len(ahead)] = ahead
            pairs = with_graph_cues(self.table, start, Pairs(now["lags"], now["cues"]))
            refined = model.run("refine", pass_inputs(self.table, start, pairs))
            logits = np.where(np.isfinite(logits), refined, -np.inf)

        old = max(start + len(ahead) - model.config.context, 0)
        self.table = {name: column[old:].copy() for name, column in self.table.items()}
        del self.labels[:old], self.precedents[:-HISTORY]
        return now["lags"], softmax(logits / model.config.decoding.temperature)

    def change_model(self, model: Model) -> None:
        """Blank the columns that another model filled. Speakers, words and threads carry over."""
        if not (size := length(self.table)):
            return
        blank = blank_draft_columns(size) | {"ahead": np.zeros(size, np.int64)}
        for name in (*blank, "tokens"):
            self.table.pop(name, None)
        self.table |= model.columns([""] * size, [""] * size)
        if model.config.refine:
            self.table |= blank

    def _extended(self, rows: Table) -> Table:
        """Return these rows after the window's own, in the columns that they have."""
        return join([{name: self.table[name] for name in rows if self.table}, rows])


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)
