"""Join the lines of a text log into messages."""

from collections.abc import Iterable, Iterator

from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers import limits
from unbraid.readers.storage.inputs import File


def joined(entries: Iterable[tuple[int, Message | str]], file: File) -> Iterator[Message]:
    """Yield each message with the lines that follow it. Entries come with their line numbers."""
    message, more, size = None, list[str](), 0
    for number, entry in entries:
        if isinstance(entry, str):
            more.append(entry)
            if (size := size + len(entry) + 1) > limits.RECORD_LENGTH:
                raise InputError(f"{file.label}, line {number}: {limits.too_long('message')}")
            continue
        if message:
            yield _extended(message, more) if more else message
        message, more, size = entry, [], 0
    if message:
        yield _extended(message, more)


def _extended(message: Message, more: list[str]) -> Message:
    message.text = "\n".join([message.text, *more]).strip("\n").rstrip()
    return message
