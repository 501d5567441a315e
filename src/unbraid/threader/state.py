"""Idle channels as JSON values, for saved live state and for setting channels aside."""

import base64
import zlib
from collections import OrderedDict
from typing import Any

import numpy as np

from unbraid.chat.clock import Clock
from unbraid.chat.ledger import Ledger
from unbraid.chat.mentions import Roster
from unbraid.threader.channel import Channel
from unbraid.threader.message_cues import Describer
from unbraid.threader.resolver import Precedent
from unbraid.threader.table import Array, length

_ROWS_IN_MEMORY = 40_000


def pack(channel: Channel) -> dict[str, Any]:
    describer = channel.describer
    return {
        "describer": vars(describer)
        | {"roster": vars(describer.roster), "clock": vars(describer.clock)},
        "table": {name: _pack_array(column) for name, column in channel.table.items()},
        "labels": channel.labels,
        "precedents": channel.precedents,
    }


def unpack(packed: dict[str, Any]) -> Channel:
    fields = packed["describer"]
    fields = fields | {"roster": Roster(**fields["roster"]), "clock": Clock(**fields["clock"])}
    return Channel(
        describer=Describer(**fields),
        table={name: _unpack_array(*column) for name, column in packed["table"].items()},
        labels=packed["labels"],
        precedents=[Precedent(*precedent) for precedent in packed["precedents"]],
    )


class Shelf:
    """`Channels` that moves the longest idle ones to a temporary file, and so forgets nothing."""

    def __init__(self) -> None:
        self._near: OrderedDict[str, Channel] = OrderedDict()
        self._far = Ledger(capacity=32)
        self._rows = 0

    def take(self, name: str) -> Channel:
        if (channel := self._near.pop(name, None)) is not None:
            self._rows -= _size(channel)
            return channel
        return unpack(packed) if (packed := self._far.get(name)) else Channel()

    def put(self, name: str, channel: Channel) -> None:
        self._near[name] = channel
        self._rows += _size(channel)
        while self._rows > _ROWS_IN_MEMORY:
            name, channel = self._near.popitem(last=False)
            self._rows -= _size(channel)
            self._far[name] = pack(channel)


def _size(channel: Channel) -> int:
    """Estimate the channel's memory, counted in rows of its table."""
    roster = channel.describer.roster
    return 4 + length(channel.table) + len(roster.word_counts) // 30 + len(roster.people) // 3


def _pack_array(array: Array) -> list[Any]:
    return [
        array.dtype.str,
        array.shape,
        base64.b64encode(zlib.compress(array.tobytes(), 1)).decode(),
    ]


def _unpack_array(dtype: str, shape: list[int], data: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(data)), dtype).reshape(shape).copy()
