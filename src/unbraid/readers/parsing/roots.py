"""Put a table's roots in the threads that their ids name. Often only the replies have the label."""

from collections import deque
from collections.abc import Iterable, Iterator

from unbraid.chat.message import Message

_HELD = 2_000


def with_roots(messages: Iterable[Message]) -> Iterator[Message]:
    """Hold the latest rows back, so that a root is in its thread before the model links it.

    An older root is found too, as in live use. But by then it may be in another given thread.
    """
    held, by_id = deque[Message](), dict[tuple[str | None, str | None], Message]()
    for message in messages:
        root = by_id.get((message.channel, message.thread)) if message.thread else None
        if root and root.thread is None:
            root.thread, root.thread_source = root.id, "given"
        held.append(message)
        by_id.setdefault((message.channel, message.id), message)
        if len(held) > _HELD:
            oldest = held.popleft()
            by_id.pop((oldest.channel, oldest.id), None)
            yield oldest
    yield from held
