"""The interface that every encoder has."""

from collections.abc import Mapping
from typing import Protocol

from torch import Tensor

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
