"""The interface that every encoder has."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from unbraid.threader.table import Table

#: A padded batch of conversations. Which tensors it holds is up to the encoder.
Batch = Mapping[str, Tensor]


class Encoder(Protocol):
    """Turns conversations into one vector per message, shaped (batch, messages, width)."""

    width: int

    def __call__(
        self,
        batch: Batch,
        *,
        speakers: Tensor | None = None,
        marked: Tensor | None = None,
        parents: Tensor | None = None,
    ) -> Tensor:
        """Encode the batch. Each option is shaped (batch, messages).

        Args:
            speakers: A number for each speaker; 0 hides who wrote a message.
            marked: True on the message that is taken to be the addressee's.
            parents: The reply graph that GIFT attends over, as `edge_types` takes it.
        """
        ...


def collate(examples: Sequence[Table], padded_with_minus_one: Collection[str]) -> dict[str, Tensor]:
    """Stack each field, padded at the end of every axis: with −1 if it is listed, else with 0."""
    batch = {}
    for name, first in examples[0].items():
        shape = np.max([example[name].shape for example in examples], axis=0)
        stacked = np.full((len(examples), *shape), -(name in padded_with_minus_one), first.dtype)
        for slot, example in zip(stacked, examples, strict=True):
            slot[tuple(map(slice, example[name].shape))] = example[name]
        batch[name] = torch.from_numpy(stacked)
    return batch
