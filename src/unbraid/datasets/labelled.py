"""A channel, with what is known about its replies held apart from its messages."""

from collections.abc import Sequence
from dataclasses import dataclass

from unbraid.chat import Message

SPLITS = ("train", "dev", "test", "all")


@dataclass(frozen=True)
class LabelledChannel:
    """Labels refer to messages by position. Messages with no label are context.

    Attributes:
        messages: With ids, and without their links.
        parents: The known parents. A message that is its own parent starts a thread.
        threads: The known threads, each named by the position of its first message.
        linked_threads: Whether threads are defined by the labelled messages' links alone, as in
            the IRC benchmark. Predicted threads are then formed in the same way.
    """

    messages: list[Message]
    parents: dict[int, list[int]]
    threads: dict[int, int]
    linked_threads: bool = False

    @property
    def labelled(self) -> list[int]:
        return sorted(self.parents.keys() | self.threads.keys())

    def scoring(self, positions: Sequence[int], *, stop: int | None = None) -> "LabelledChannel":
        """Keep the labels at `positions`, and the messages before `stop`."""
        return LabelledChannel(
            self.messages[:stop],
            {n: self.parents[n] for n in positions if n in self.parents},
            {n: self.threads[n] for n in positions if n in self.threads},
            self.linked_threads,
        )
