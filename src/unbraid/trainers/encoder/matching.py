"""The losses that tune the chat layers. Each message of a batch is encoded once.

Where a parent is only guessed, each step is one of EM. The E-step weighs a candidate by its prior,
and by how well it tells the reply from every other message of the batch. The M-step trains on that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from unbraid.chat.graph import components
from unbraid.features.config import FeatureConfig
from unbraid.features.rows import MATCH_WIDTH, SHARPNESS
from unbraid.features.table import Array, Table
from unbraid.models.backbone import Backbone, Reading
from unbraid.models.multilingual import StaticVectors
from unbraid.nn.chat_layers import ChatLayers
from unbraid.nn.graph_predictor import IMPOSSIBLE
from unbraid.training.corpus import Corpus


@dataclass(eq=False)
class ReadChat(Table):
    """Channels laid end to end, with what the chat layers take and what is known of the links.

    Attributes:
        readings: The backbone's `Reading` of each message, as objects.
        static: Its static sentence vector.
        person, position: As in `MessageRows`.
        lags, chances: Its candidate parents, where 0 is a thread start, and the prior probability
            of each. Both are (rows, candidates). A known parent has 1, and a row may be all 0.
        thread: A number for its thread, or NaN.
    """

    readings: Array
    static: Array
    person: Array
    position: Array
    lags: Array
    chances: Array
    thread: Array

    #: With these a corpus has the texts that a linker on tuned vectors encodes.
    FEATURES: ClassVar = FeatureConfig(blank_placeholders=True)

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        backbone: Backbone,
        lags: Array,
        chances: Array,
        thread: Array | None = None,
    ) -> Self:
        """With no `thread`, the threads are those that the likeliest parents make."""
        if thread is None:
            each = np.arange(len(lags))
            firsts = components(enumerate((each - lags[each, chances.argmax(1)]).tolist()))
            thread = np.array([firsts[row] for row in range(len(lags))])
        readings = np.fromiter(backbone.read(corpus.bodies), object)
        static, rows = StaticVectors().embed(corpus.bodies), corpus.rows
        chances, thread = chances.astype(np.float32), thread.astype(np.float32)
        return cls(readings, static, rows.person, rows.position, lags, chances, thread)


class Matcher(nn.Module):
    """The chat layers, with what only their training needs.

    Attributes:
        prior: The logit of a parent by whether it is the speaker's own, and by its lag. It takes
            up what needs no reading.
        start: The logit of starting a thread.
    """

    def __init__(self, layers: ChatLayers, window_length: int) -> None:
        super().__init__()
        self.layers, self.start = layers, nn.Linear(MATCH_WIDTH, 1)
        self.prior = nn.Parameter(
            -1.5 * torch.arange(window_length).clamp(min=1).log().repeat(2, 1)
        )

    def forward(self, chat: ReadChat) -> dict[str, Tensor]:
        """Return the losses of equal windows that are laid end to end."""
        device, length = self.prior.device, self.prior.shape[1]
        readings: list[Reading] = chat.readings.tolist()
        subject, as_reply, as_parent = self.layers(
            [torch.tensor(reading.states) for reading in readings],
            torch.tensor(np.stack([reading.meaning for reading in readings]), device=device),
            torch.tensor(chat.static, device=device),
        )
        person, position, thread, lags, chances = (
            torch.tensor(column, device=device).view(len(chat) // length, length, -1)
            for column in (chat.person, chat.position, chat.thread, chat.lags, chat.chances)
        )
        places = torch.arange(length, device=device)
        lag = places[:, None] - places
        earlier, mine = (lag > 0) & (lag <= position), person == person.mT
        prior = ((lag[..., None] == lags[:, :, None]) * chances[:, :, None]).sum(-1) * (lag >= 0)

        def in_windows(pairs: Tensor) -> Tensor:
            return pairs.view(len(person), length, -1, length).diagonal(0, 0, 2).permute(2, 0, 1)

        fits = SHARPNESS * as_reply @ as_parent.T
        starts = SHARPNESS * self.start(as_reply).view(-1, length, 1)
        links = in_windows(fits) + self.prior[mine.long(), lag.clamp(min=0)]
        links = torch.where(earlier, links, torch.where(lag == 0, starts, IMPOSSIBLE))

        # EM+VI's matching: a parent must tell its reply from every other message of the batch.
        itself = torch.eye(len(fits), dtype=torch.bool, device=device)
        replies = in_windows(fits.masked_fill(itself, IMPOSSIBLE).log_softmax(0))
        parent = _posterior(prior, (replies.detach().exp() * len(fits)).where(earlier, 1.0))

        # Among the other speakers' messages nearby, a message should be nearest its own thread's.
        together = thread == thread.mT
        others = ~mine & ~thread.mT.isnan() & (earlier | earlier.mT)
        alike = in_windows(SHARPNESS * subject @ subject.T).masked_fill(~others, IMPOSSIBLE)
        kin = together & others
        apart = alike.masked_fill(kin, IMPOSSIBLE).logsumexp(-1, keepdim=True)
        strays = (nn.functional.softplus(apart - alike) * kin).sum(-1) / kin.sum(-1).clamp(min=1)

        count = parent.sum().clamp(min=1)
        return {
            "link": -(parent * links.log_softmax(-1)).sum() / count,
            "matching": -0.3 * (parent * replies)[earlier].sum() / count,
            "subject": 0.5 * strays.mean(),
        }


def _posterior(prior: Tensor, odds: Tensor) -> Tensor:
    """Weigh each row's prior by the odds. What it gave to parents out of sight keeps odds of 1."""
    weights, unseen = prior * odds, (1 - prior.sum(-1, keepdim=True)).clamp(min=0)
    return weights / (weights.sum(-1, keepdim=True) + unseen).clamp(min=1e-30)


@dataclass(frozen=True)
class MatchingObjective:
    """An `Objective` for a `Matcher`, whose batches are windows of consecutive messages."""

    train: Sequence[ReadChat]
    weights: Sequence[float]
    dev: Sequence[ReadChat]
    windows: int
    window_length: int

    @property
    def steps_per_epoch(self) -> float:
        return sum(map(len, self.train)) / (self.windows * self.window_length)

    @cached_property
    def _shares(self) -> Array:
        sizes = np.multiply(self.weights, [len(chat) for chat in self.train])
        return sizes / sizes.sum()

    def batch(self, rng: np.random.Generator, number: int) -> ReadChat:
        windows = []
        for source in rng.choice(len(self.train), self.windows, p=self._shares):
            chat = self.train[source]
            first = rng.integers(len(chat) - self.window_length + 1)
            windows.append(chat[first : first + self.window_length])
        return ReadChat.join(windows)

    def losses(self, model: nn.Module, batch: ReadChat) -> dict[str, Tensor]:
        return model(batch)

    def validate(self, model: nn.Module) -> dict[str, float]:
        size = self.windows * self.window_length
        found = [
            model(chat[first : first + size])
            for chat in self.dev
            for first in range(0, len(chat) - size + 1, size)
        ]
        names = found[0] if found else ()
        return {name: float(np.mean([losses[name].item() for losses in found])) for name in names}
