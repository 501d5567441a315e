"""The model's view of one channel: a sliding window of its latest spoken messages.

Every input is a function of the `context` rows before a message and of the rows that it may look
ahead to. So scores do not depend on how the channel is cut into calls.

A row goes through `extend`, the first pass, `record`, `reconsider`, the second pass and `score`.
Each step may run ahead of the next, which lets the two passes run in other processes.
"""

from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unbraid.chat.store import DiskCache
from unbraid.features.draft import DraftGraph, draft_graph, softmax
from unbraid.features.history import ChannelHistory
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array
from unbraid.models.config import ModelConfig
from unbraid.threader.passes import Drafted, ScoredPairs, Window
from unbraid.threader.resolver import LinkedMessage

_FEW_ROWS = 16
_ROWS_IN_MEMORY = 20_000


@dataclass
class Channel:
    """All that is remembered about a channel, apart from its ids.

    Attributes:
        table: The window's rows.
        graph: For a second pass, the draft of those rows that have been recorded.
        waiting: The candidates of the rows that are recorded but not yet scored.
        n_unseen: How many of those, at the end, the second pass has yet to be shown.
        scored: The last rows that left `waiting`, for `rewind`.
        linked: How the latest rows were resolved, for later ones that take them as parents.
        vectors: If the stream hands them on, those of the messages that are not yet scored.
    """

    history: ChannelHistory = field(default_factory=ChannelHistory)
    table: MessageRows = MessageRows.empty()
    graph: DraftGraph = DraftGraph.empty()
    waiting: ScoredPairs = ScoredPairs.empty()
    n_unseen: int = 0
    scored: ScoredPairs = ScoredPairs.empty()
    linked: list[LinkedMessage] = field(default_factory=list)
    vectors: deque[Array] = field(default_factory=deque)

    def extend(self, config: ModelConfig, rows: MessageRows) -> Window:
        """Add the next rows, and return the first pass's window for them."""
        # A copy, since `rows` may be a view that would keep a whole batch in memory.
        self.table = MessageRows.join([self.table, rows]) if len(self.table) else rows.copy()
        table = self.table[-len(rows) - config.context :]
        if not config.refine:
            self._forget(len(self.table) - config.context)
        return Window(table, np.arange(len(table) - len(rows), len(table)))

    def record(self, config: ModelConfig, found: Drafted) -> None:
        """Note what the first pass found for the next rows."""
        if config.refine:
            person = self.table.person[: len(self.graph) + len(found)]
            window = config.features.window
            new = draft_graph(person, self.graph, found.lags, found.probabilities, window)
            self.graph = DraftGraph.join([self.graph, new])
            self.n_unseen += len(found)
        self.waiting = ScoredPairs.join([self.waiting, found.kept])

    def reconsider(self, config: ModelConfig, ahead: Sequence[int]) -> Window:
        """Return the second pass's window for the next rows.

        Args:
            ahead: For each of them, how many later rows it may see.
        """
        start, count = len(self.graph) - self.n_unseen, len(ahead)
        self.graph.ahead[start : start + count] = ahead
        shortlists = self.waiting[-self.n_unseen :][:count]
        self.n_unseen -= count
        rows = slice(max(start - config.context, 0), len(self.graph))
        children = np.arange(count) + (start - rows.start)
        # A copy, since the next call writes to `ahead`, perhaps before this window is read.
        window = Window(self.table[rows], children, self.graph[rows].copy(), shortlists)
        self._forget(start + count - config.context - config.lookahead)
        return window

    def score(self, config: ModelConfig, count: int, refined: ScoredPairs) -> tuple[Array, Array]:
        """Return candidate lags and their probabilities for the first `count` waiting rows.

        Args:
            refined: What the second pass made of them, if the model has one.
        """
        now = self.waiting[:count]
        rest = self.waiting[count:]
        self.waiting = rest.copy() if len(rest) else ScoredPairs.empty()
        if config.refine:
            last = slice(-config.lookahead, None)
            self.scored = ScoredPairs.join([self.scored, now[last]])[last].copy()
            now = refined
        return now.lags, softmax(now.logits / config.decoding.temperature)

    def rewind(self, count: int) -> None:
        """Have the last `count` rows scored again, now that messages have come after them."""
        if count:
            self.waiting, self.scored = self.scored[-count:], self.scored[:-count]
            self.n_unseen = count

    def change_model(self, config: ModelConfig, earlier_cues: Sequence[str]) -> None:
        """Fit a channel that was saved with another model to this one.

        Speakers, words, threads and the cues that both have carry over, and the draft graph has no
        links. The caller must encode the rows' texts again.

        Args:
            earlier_cues: The other model's `message_cues`.
        """
        features = config.features
        self._forget(len(self.table) - len(self.linked))
        if not (size := len(self.table)):
            return
        earlier = dict(zip(earlier_cues, self.table.cues.T, strict=True))
        columns = [earlier.get(name, np.zeros(size, np.float32)) for name in features.message_cues]
        self.table.cues, self.scored = np.stack(columns, 1), ScoredPairs.empty()
        self.graph = DraftGraph.unlinked(size if config.refine else 0, features.window)

    def _forget(self, count: int) -> None:
        if count > 0:
            self.table, self.graph = self.table[count:], self.graph[count:]
        if count > _FEW_ROWS:
            # Copies, since a view keeps the forgotten rows in memory until the next are joined on.
            self.table, self.graph = self.table.copy(), self.graph.copy()


class IdleChannels:
    """The channels that have no message under way. The longest idle move to a temporary file."""

    def __init__(self) -> None:
        self._near: OrderedDict[str, Channel] = OrderedDict()
        self._far = DiskCache(capacity=32)
        self._rows = 0

    def take(self, name: str) -> Channel:
        """Remove and return a channel, or a new one."""
        if (channel := self._near.pop(name, None)) is not None:
            self._rows -= _size(channel)
            return channel
        return self._far.get(name) or Channel()

    def put(self, name: str, channel: Channel) -> None:
        self._near[name] = channel
        self._rows += _size(channel)
        while self._rows > _ROWS_IN_MEMORY:
            name, channel = self._near.popitem(last=False)
            self._rows -= _size(channel)
            self._far[name] = channel


def _size(channel: Channel) -> int:
    """Estimate the channel's memory, counted in rows of its table."""
    roster, rows = channel.history.roster, max(len(channel.table), len(channel.linked))
    return 4 + rows + len(roster.word_counts) // 30 + len(roster.people) // 3
