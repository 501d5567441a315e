"""Turn the records of an export into messages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from unbraid.chat.message import Message
from unbraid.readers.formats.messenger import wording
from unbraid.readers.parsing import json_stream
from unbraid.readers.parsing.content import filled, paragraphs, reactions, strings_under
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_text, body, dig, each, records_in
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_MEDIA = ("photos", "videos", "audio_files", "files", "gifs", "media")


def recognises(sample: Sample) -> bool:
    """The export of encrypted chats spells its fields in another way."""
    return sample.route == ("messages",) and (
        sample.has_record("sender_name", "timestamp_ms")
        or ("threadName" in sample.fields and sample.has_record("senderName", "timestamp"))
    )


def read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Yield the messages of one file, in which the newest is usually first."""
    (file,) = files
    needs = None if "threadName" in Sample(file, reading).fields else "title"
    records = json_stream.stream(file, reading, [("messages",)], needs)
    return reading.convert(file, records, partial(_message, file, reading, Dates(file, reading)))


def _message(file: File, reading: Reading, dates: Dates, found: tuple[Record, Record]) -> Message:
    record, chat = found
    if not record.keys() & {"sender_name", "senderName"}:
        raise RecordError("not a Messenger message")
    # `users` were added or removed. The export of encrypted chats lists bare names.
    people = [chat.pop("participants", None), record.get("users")]
    for name in map(_mended, strings_under(people, {"name"}, wanted=True)):
        reading.add_aliases(name, name)
    text = _mended(body(record.get("content", record.get("text"))))
    sender = _mended(as_text(record.get("sender_name"), record.get("senderName")))
    deleted = bool(record.get("is_unsent") or record.get("isUnsent"))
    typed = "" if deleted else wording.typed(text, sender)
    shared = (_mended(as_text(dig(record, "share", name))) for name in ("share_text", "link"))
    notice = record.get("type") in ("Subscribe", "Unsubscribe", "Call") or "call_duration" in record
    notice = notice or (typed is None and wording.is_notice(text, sender))
    text = text if typed is None else typed
    files = [
        *(item for kind in _MEDIA for item in records_in(record.get(kind))),
        record.get("sticker"),
    ]
    # A chat moves between `inbox/` and `archived_threads/`, and keeps the rest of its path.
    chat_id = as_text(chat.get("thread_path")).rpartition("/")[2]
    title = _mended(as_text(chat.get("title"), chat.get("threadName")))
    in_parts = re.fullmatch(r"message_\d+", file.stem)
    identity = chat_id or (file.path.parent if in_parts else file.path)
    return Message(
        sender,
        paragraphs(text, *(part for part in shared if part not in text)),
        channel=reading.channel(title or file.stem, f"messenger {identity}"),
        time=dates.read(record.get("timestamp_ms", record.get("timestamp"))),
        kind="system" if notice else "message",
        meta=filled(
            attachments=list(map(_mended, each(files, "uri"))),
            reactions=reactions((_mended(r), 1) for r in each(record.get("reactions"), "reaction")),
            deleted=deleted,
            channel_id=chat_id,
        ),
    )


def _mended(text: str) -> str:
    """Meta writes each byte of UTF-8 as a character of its own."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text
