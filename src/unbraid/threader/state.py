"""The schema of a saved channel, as live state and reuse notes hold it in JSON.

The `Saved` classes are the format. A field may be added, with a default; any other change needs a
new version and a migration. Each field means what it does in the class of the same name.
"""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from unbraid.features.draft import DraftGraph
from unbraid.features.history import ChannelHistory, thread_number
from unbraid.features.rows import NO_CANDIDATE, MessageRows
from unbraid.features.table import Array, Table
from unbraid.threader.channel import Channel
from unbraid.threader.passes import ScoredPairs
from unbraid.threader.resolver import LinkedMessage

#: By column: its numpy type, its shape, and its bytes after zlib and base64. Empty with no rows.
SavedTable = dict[str, tuple[str, tuple[int, ...], str]]


class SavedRoster(Struct, kw_only=True):
    people: dict[str, int]
    names: dict[str, int]
    speakers: dict[str, tuple[str, str]] = field(name="faces")
    aliases: dict[str, int]
    wordlike: dict[str, int]
    word_counts: dict[str, int]
    heard: int
    count: int


class SavedClock(Struct):
    elapsed: float
    latest: float | None


class SavedChannelHabits(Struct):
    n_messages: int
    last_person: int
    last_was_command: bool
    pace: float
    naming: float
    bursting: float
    replying: float = 0.0
    threading: float = 0.0
    silences: float = 0.0
    length: float = 0.0
    burst: int = 0


class SavedSpeakerHabits(Struct):
    position: int
    clock: float
    n_messages: int
    naming: float
    obeying: float
    moved: bool
    replying: float = 0.0
    bursting: float = 0.0
    length: float = 0.0


class SavedHistory(Struct):
    roster: SavedRoster
    clock: SavedClock
    habits: SavedChannelHabits
    speakers: dict[int, SavedSpeakerHabits]
    ids: list[str | None]


class SavedChannel(Struct):
    """`linked` holds each `LinkedMessage` as an array of its fields."""

    history: SavedHistory
    table: SavedTable
    graph: SavedTable
    scored: SavedTable
    linked: list[LinkedMessage]


def pack(channel: Channel) -> dict[str, Any]:
    """Return an idle channel as a `SavedChannel`, in values that JSON can hold."""
    history = msgspec.convert(channel.history, SavedHistory, from_attributes=True)
    table, graph, scored = map(_pack_table, (channel.table, channel.graph, channel.scored))
    return msgspec.to_builtins(SavedChannel(history, table, graph, scored, channel.linked))


def unpack(packed: dict[str, Any]) -> Channel:
    """Return the channel that `pack` of this or an earlier version wrote.

    Raises:
        ValueError, TypeError, KeyError, zlib.error: If it is damaged.
    """
    if "describer" in packed:
        packed = _from_version_1(packed)
    saved = msgspec.convert(packed, SavedChannel, str_keys=True)
    table, graph, scored = map(_unpack_table, (saved.table, saved.graph, saved.scored))
    return Channel(
        history=msgspec.convert(saved.history, ChannelHistory, from_attributes=True),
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
        person: SavedSpeakerHabits(int(position), clock, int(count), naming, obeying, bool(moved))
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
    history = old | {"habits": SavedChannelHabits(*habits), "speakers": speakers, "ids": ids}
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
