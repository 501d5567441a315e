"""JSON Lines, the native format, and the same records as one JSON array."""

from collections.abc import Iterable
from typing import Any, TextIO

from unbraid.chat import Message
from unbraid.writers.escapes import record_to_json, to_json


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a record on each line."""
    for message in messages:
        stream.write(record_to_json(message.to_record()) + "\n")


def write_live(messages: Iterable[Message], stream: TextIO) -> None:
    """Write a record on each line, with the probabilities of whom it is for and that it asks."""
    for each in messages:
        chances = {"addressees": each.addressees, "is_for": each.meant_for, "asks": each.asks}
        lines([each.to_record() | chances], stream)


def write_array(messages: Iterable[Message], stream: TextIO) -> None:
    """Write the records as one JSON document."""
    array(map(Message.to_record, messages), stream)


def lines(records: Iterable[dict[str, Any]], stream: TextIO) -> None:
    """Write any objects as JSON Lines."""
    for record in records:
        stream.write(to_json(record) + "\n")


def array(records: Iterable[dict[str, Any]], stream: TextIO) -> None:
    """Write any objects as a JSON array."""
    stream.write("[")
    for position, record in enumerate(records):
        stream.write((",\n" if position else "\n") + to_json(record))
    stream.write("\n]\n")
