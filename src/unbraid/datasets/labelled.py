"""A channel, with what is known about it held apart from its messages."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from typing import NamedTuple

from unbraid.chat import Message

SPLITS = ("train", "dev", "test", "all")


class Relation(NamedTuple):
    """A typed discourse link. In Molweni a few point backward, or from a message to itself."""

    parent: int
    child: int
    type: str


class Question(NamedTuple):
    """A question about a whole channel.

    Attributes:
        answers: The accepted answers; none if it cannot be answered.
        span: The first answer's message, and its start and end in `speaker: text`.
    """

    id: str
    text: str
    answers: tuple[str, ...] = ()
    span: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class LabelledChannel:
    """Labels refer to messages by position. Messages with no label are context.

    Attributes:
        messages: With ids, and without their links.
        parents: The known parents. A message that is its own parent starts a thread.
        threads: The known threads, each named by the position of its first message.
        linked_threads: Whether threads are defined by the labelled messages' links alone, as in
            the IRC benchmark. Predicted threads are then formed in the same way.
        asked: The messages that tasks make examples of. If unset, the labelled ones.
        addressees: The id of the speaker addressed, where that is known apart from the parent.
        answered: Whether a message got a reply, where that is known apart from the links.
        platform_replies: The messages whose parent the platform recorded, where others have
            labels from elsewhere.
        platform_threads: Likewise, the platform's own thread of each message that has one.
        pressed: The replies that the platform recorded, with or without other labels beside them.
    """

    messages: list[Message]
    parents: dict[int, list[int]] = field(default_factory=dict)
    threads: dict[int, int] = field(default_factory=dict)
    linked_threads: bool = False
    asked: Sequence[int] | None = None
    addressees: dict[int, str] = field(default_factory=dict)
    answered: dict[int, bool] = field(default_factory=dict)
    relations: Sequence[Relation] = ()
    questions: Sequence[Question] = ()
    # Not in the repr, which fingerprints the data of a run that is to be resumed.
    platform_replies: frozenset[int] = field(default=frozenset(), repr=False)
    pressed: frozenset[int] = field(default=frozenset(), repr=False)
    platform_threads: dict[int, str] = field(default_factory=dict, repr=False)

    @property
    def labelled(self) -> list[int]:
        return sorted(self.parents.keys() | self.threads.keys())

    def scoring(self, positions: Sequence[int], *, stop: int | None = None) -> "LabelledChannel":
        """Keep the links and threads at `positions`, and the messages before `stop`."""
        messages = self.messages[:stop]
        return replace(
            self,
            messages=messages,
            platform_threads={n: t for n, t in self.platform_threads.items() if n < len(messages)},
            parents={n: self.parents[n] for n in positions if n in self.parents},
            threads={n: self.threads[n] for n in positions if n in self.threads},
            asked=positions,
        )

    def as_exported(self) -> "LabelledChannel":
        """Give the messages the platform's own replies and threads, as an export has them."""
        messages = list(self.messages)
        for n in self.platform_replies & self.parents.keys():
            messages[n] = replace(messages[n], reply_to=messages[self.parents[n][0]].id)
        for n, thread in self.platform_threads.items():
            messages[n] = replace(messages[n], thread=thread)
        return replace(self, messages=messages)


def matches(channel: LabelledChannel, patterns: Iterable[str]) -> bool:
    """Whether the channel's name fits one of some patterns such as `*_ja_*`."""
    return any(fnmatch(channel.messages[0].channel or "", pattern) for pattern in patterns)


def fingerprint(channels: Iterable[LabelledChannel]) -> str:
    """Return a digest of the channels' messages and labels."""
    digest = hashlib.sha256()
    for channel in channels:
        content = [(m.speaker_id, m.speaker, m.text, str(m.time), m.kind) for m in channel.messages]
        digest.update(ascii((content, replace(channel, messages=[]))).encode())
    return digest.hexdigest()
