"""A message as live state holds it."""

import json
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

from unbraid.chat import Message
from unbraid.errors import InputError


class Change(IntEnum):
    NONE = 0
    EDITED = 1
    DELETED = 2


class Step(NamedTuple):
    """What a message did to its window, beyond what its record says.

    Attributes:
        position: That of its row in the channel, or -1 if it made none.
        label: Its given thread.
        result: The fields of its `LinkedMessage`.
        late_at: If it came late, the channel's time at that moment, in ISO 8601.
    """

    position: int
    label: str | None
    result: tuple[Any, ...]
    late_at: str | None = None


@dataclass
class Entry:
    """A stored message.

    Attributes:
        serial: Its place among the pushes to all channels, from 1.
        scope: Its channel, or one topic of it.
        given_id: The id that it was pushed with, if any. A repeated id gets a suffix in `message`.
        step: None if no window has seen it.
    """

    serial: int
    scope: str
    given_id: str | None
    message: Message
    step: Step | None = None
    change: int = Change.NONE

    def as_read(self) -> Message:
        """Return the message as the models read it: one that came late has the channel's time."""
        late_at: Any = self.step and self.step.late_at
        return replace(self.message, time=late_at) if late_at else self.message


def to_json(message: Message) -> str:
    """Return what `Message(**json.loads(...))` reads back."""
    judged = {name: getattr(message, name) for name in ("addressees", "meant_for", "asks")}
    try:
        return json.dumps(message.to_record() | judged, default=str, skipkeys=True)
    except (ValueError, RecursionError):
        raise InputError("a message's meta contains itself, or is nested too deeply") from None
