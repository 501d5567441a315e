"""Instagram lists an edit as a second message, with a suffix and no pointer to the first."""

import re
from collections import deque
from collections.abc import Iterator
from difflib import SequenceMatcher

from unbraid.chat.message import Message
from unbraid.readers.parsing import sorting
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_SUFFIX = re.compile(
    r" [(（](?:edited|bearbeitet|editad[oa]|modifié|modificato|bewerkt|edytowano|diedit|düzenlendi"
    r"|изменено|отредактировано|змінено|đã chỉnh sửa|編集済み|已[编編][辑輯]|수정됨|معدّلة)[)）]\Z",
    re.IGNORECASE,
)
# The app allows an edit for fifteen minutes.
_SECONDS = 15 * 60
_WINDOW = 200
# Below this share of common characters, both texts are kept.
_ALIKE = 0.6


def applied(messages: Iterator[Message], file: File, reading: Reading) -> Iterator[Message]:
    """Put each edit's text in the sender's recent message that is most like it."""
    recent: deque[Message] = deque()
    for message in messages:
        if suffix := _SUFFIX.search(message.text):
            message.text, message.meta["edited"] = message.text[: suffix.start()], True
            if original := _original(message, recent):
                original.text = message.text
                original.meta |= message.meta
                continue
        recent.append(message)
        if len(recent) > _WINDOW:
            yield recent.popleft()
    yield from recent


def _original(edit: Message, recent: deque[Message]) -> Message | None:
    def likeness(message: Message) -> float:
        return SequenceMatcher(None, message.text[:300], edit.text[:300], autojunk=False).ratio()

    own = (
        message
        for message in reversed(recent)
        if (message.channel, message.speaker, message.kind)
        == (edit.channel, edit.speaker, "message")
        and sorting.seconds(edit) - sorting.seconds(message) <= _SECONDS
    )
    best = max(own, key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE else None
