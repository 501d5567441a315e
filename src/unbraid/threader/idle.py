"""Where channels stay while none of their messages is waiting."""

from collections import OrderedDict

from unbraid.chat.store import DiskCache
from unbraid.threader.channel import Channel

_ROWS_IN_MEMORY = 20_000


class IdleChannels:
    """Holds any number of channels by name. The longest idle ones move to a temporary file."""

    def __init__(self) -> None:
        self._near: OrderedDict[str, Channel] = OrderedDict()
        self._far = DiskCache(capacity=32)
        self._rows = 0

    def take(self, name: str) -> Channel:
        if (channel := self._near.pop(name, None)) is not None:
            self._rows -= _size(channel)
            return channel
        return self._far.get(name) or Channel()

    def put(self, name: str, channel: Channel) -> None:
        self._near[name] = channel
        self._rows += _size(channel)
        while self._rows > _ROWS_IN_MEMORY:
            name, channel = self._near.popitem(last=False)
            self._rows -= _size(channel)
            self._far[name] = channel


def _size(channel: Channel) -> int:
    """Estimate the channel's memory, counted in rows of its table."""
    roster, rows = channel.history.roster, max(len(channel.table), len(channel.linked))
    return 4 + rows + len(roster.word_counts) // 30 + len(roster.people) // 3
