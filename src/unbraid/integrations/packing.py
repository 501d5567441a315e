"""Messages as plain tuples, which pickle about six times as fast as the objects do."""

from collections import deque
from collections.abc import Sequence
from dataclasses import fields
from itertools import repeat
from operator import attrgetter
from typing import Any

from unbraid.chat import Message

_FIELDS = [field.name for field in fields(Message)]

as_tuple = attrgetter(*_FIELDS)


def from_tuples(rows: Sequence[tuple[Any, ...]]) -> list[Message]:
    """Undo `as_tuple` for each row. The values are not checked again."""
    messages = [Message.__new__(Message) for _ in rows]
    for name, column in zip(_FIELDS, zip(*rows, strict=True), strict=bool(rows)):
        deque(map(setattr, messages, repeat(name), column), maxlen=0)
    return messages
