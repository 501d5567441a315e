"""What a thread that the platform gives means for the links in and around it.

- A **root** is a message that got a thread of its own, as on Slack. The platform does not say what
  it answers, so the model sees it as any other message, and its thread may join its parent's.
- A **post** is a thread that is also a topic: a Discord thread or forum post, or a Zulip topic. The
  model sees it as a channel. It is held together until it has become a **room**.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from unbraid.chat import Message
from unbraid.chat.identity import given_thread, key
from unbraid.chat.store import DiskCache, Store

#: A post is a room after this many messages. Nine in ten Slack threads of 50 to 200 are shorter.
ROOM_SIZE = 100
#: It is one sooner if it is chatter: five or more people, who come back, write short lines.
CHATTER_SIZE = 25
_CROWD, _SHORT_LINE, _LONGEST_COUNTED = 5, 85, 200


def is_post(message: Message) -> bool:
    return message.thread is not None and message.meta.get("topic") is not None


def is_root(message: Message) -> bool:
    """A thread that was given under another name is whole: its first message starts it."""
    return given_thread(message) == message.id and "thread_label" not in message.meta


def thread_shown(message: Message) -> str | None:
    """Return the thread that the model is told of, for an identified message."""
    return None if is_root(message) or is_post(message) else message.thread


class GivenThread(NamedTuple):
    """One of the platform's threads, as far as it has come.

    Attributes:
        name: Its `thread` in the output.
        latest: The id of its latest message.
        size: How many messages it has had. Live state of earlier formats did not count them.
        joined: Whether it goes on from an earlier thread, by an inferred link.
        speakers, characters: Who has spoken in a post, and how much, until it `is_room`.
    """

    name: str | None
    latest: str | None
    size: int = 2
    joined: bool = False
    speakers: Sequence[str] = ()
    characters: int = 0
    is_room: bool = False

    def grown(self, message: Message) -> Self:
        """Return the thread with this message as its latest."""
        thread = self._replace(latest=message.id, size=(size := self.size + 1))
        if self.is_room or not is_post(message):
            return thread
        speakers = sorted({*self.speakers, message.speaker_id or ""})
        characters = self.characters + min(len(message.text), _LONGEST_COUNTED)
        is_chatter = _CROWD <= len(speakers) <= size / 2 and characters < _SHORT_LINE * size
        if size >= (CHATTER_SIZE if is_chatter else ROOM_SIZE):
            return thread._replace(speakers=(), is_room=True)
        return thread._replace(speakers=speakers, characters=characters)


class GivenThreads:
    """Keeps each `GivenThread` in a store, by its channel and its label."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, channel: str | None, label: str) -> GivenThread | None:
        fields = self._store.get(f"thread {key(channel, label)}")
        return GivenThread(*fields) if fields else None

    def add(self, message: Message, label: str, thread: GivenThread) -> None:
        """Note that the message is the thread's latest."""
        self._store[f"thread {key(message.channel, label)}"] = tuple(thread.grown(message))
        self._store[f"taken {key(message.channel, thread.name)}"] = True

    def is_taken(self, channel: str | None, name: str | None) -> bool:
        """Tell whether an output thread holds a given one. Two of those never merge."""
        return bool(self._store.get(f"taken {key(channel, name)}"))


def without_rooms(messages: Iterable[Message]) -> Iterator[Message]:
    """Yield identified messages, with no thread for those whose post has become a room."""
    threads = GivenThreads(DiskCache())
    for message in messages:
        if message.thread is not None and is_post(message):
            thread = threads.get(message.channel, message.thread) or GivenThread(None, None, 0)
            threads.add(message, message.thread, thread)
            if thread.is_room:
                message = replace(message, thread=None, thread_source=None)
        yield message
