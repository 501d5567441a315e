"""A channel as live state and reuse notes hold it in JSON.

The fields of `SavedChannel`, and of the dataclasses within its history, are the format. One may be
added, with a default. Any other change needs a new version and a migration, and fails the test on
stored state until it has them.
"""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import msgspec
import numpy as np

from unbraid.features.draft import DraftGraph
from unbraid.features.history import ChannelHistory, thread_number
from unbraid.features.message_cues import ChannelHabits, SpeakerHabits
from unbraid.features.rows import NO_CANDIDATE, MessageRows
from unbraid.features.table import Array, Table
from unbraid.threader.channel import Channel
from unbraid.threader.passes import ScoredPairs
from unbraid.threader.resolver import LinkedMessage

#: By column: its numpy type, its shape, and its bytes after zlib and base64. Empty with no rows.
SavedTable = dict[str, tuple[str, tuple[int, ...], str]]


class SavedChannel(msgspec.Struct):
    """`linked` holds each `LinkedMessage` as an array of its fields."""

    history: ChannelHistory
    table: SavedTable
    graph: SavedTable
    scored: SavedTable
    linked: list[LinkedMessage]


def pack(channel: Channel) -> dict[str, Any]:
    """Return an idle channel as a `SavedChannel`, in values that JSON can hold."""
    table, graph, scored = map(_pack_table, (channel.table, channel.graph, channel.scored))
    return msgspec.to_builtins(SavedChannel(channel.history, table, graph, scored, channel.linked))


def unpack(packed: dict[str, Any]) -> Channel:
    """Return the channel that `pack` of this or an earlier version wrote.

    Raises:
        ValueError, TypeError, KeyError, zlib.error: If it is damaged.
    """
    if "describer" in packed:
        packed = _from_version_1(packed)
    if "faces" in (roster := packed["history"]["roster"]):  # Its name before version 3.
        roster["speakers"] = roster.pop("faces")
    saved = msgspec.convert(packed, SavedChannel, str_keys=True)
    table, graph, scored = map(_unpack_table, (saved.table, saved.graph, saved.scored))
    return Channel(
        history=saved.history,
        table=MessageRows(**table) if table else MessageRows.empty(),
        graph=DraftGraph(**graph) if graph else DraftGraph.empty(),
        scored=ScoredPairs(**scored) if scored else ScoredPairs.empty(),
        linked=saved.linked,
    )


def _from_version_1(packed: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept habits as bare lists, and given threads beside the table as `labels`."""
    old, table, labels = packed["describer"], packed["table"], packed["labels"]
    habits = [old["spoken"], old["last_person"], old["last_was_command"], *old["habits"]]
    speakers = {
        person: SpeakerHabits(int(position), clock, int(count), naming, obeying, bool(moved))
        for person, (position, clock, count, naming, obeying, moved) in old["speakers"].items()
    }
    if table:
        (size,) = table["person"][1]
        threads = [0] * size + [thread_number(thread) for _, thread in labels]
        added = {
            "given_lag": np.full(size, NO_CANDIDATE),
            "given_thread": np.array(threads[-size:]),
            "tokens": np.empty((size, 0), np.int32),
        }
        table = {name: _pack_array(column) for name, column in added.items()} | table
    ids = [name for name, _ in labels]
    history = old | {"habits": ChannelHabits(*habits), "speakers": speakers, "ids": ids}
    return packed | {"history": history, "table": table, "linked": packed["precedents"]}


def _pack_table(table: Table) -> SavedTable:
    return {name: _pack_array(column) for name, column in vars(table).items()} if table else {}


def _pack_array(array: Array) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, b64encode(zlib.compress(array.tobytes(), 1)).decode()


def _unpack_table(saved: SavedTable) -> dict[str, Array]:
    return {
        name: np.frombuffer(zlib.decompress(b64decode(data)), dtype).reshape(shape).copy()
        for name, (dtype, shape, data) in saved.items()
    }
