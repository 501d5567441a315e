"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

import datetime as dt
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message, Moment
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.telegram import rich
from unbraid.readers.formats.telegram.topics import in_topics, plain_chats
from unbraid.readers.parsing import content, json_stream
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_stream import EACH
from unbraid.readers.parsing.json_values import (
    Record,
    as_label,
    as_list,
    as_record,
    as_text,
    body,
    each,
    records_in,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_ROUTES = (
    ("messages",),
    ("chats", "list", EACH, "messages"),
    ("left_chats", "list", EACH, "messages"),
)
_CHAT_TYPES = ("_chat", "_group", "_supergroup", "_channel", "saved_messages")
_KEPT = ("forwarded_from", "media_type", "sticker_emoji", "via_bot", "poll")


def _recognises(sample: Sample) -> bool:
    fields = sample.fields
    if "list" in as_record(fields.get("chats")) or "personal_information" in fields:
        return True
    if "Telegram" in as_text(fields.get("about")):
        return True
    return sample.route == ("messages",) and (
        as_text(fields.get("type")).endswith(_CHAT_TYPES)
        or any(_is_message(record) for record in sample.records)
    )


def _is_message(record: Record) -> bool:
    return record.get("type") in ("message", "service") and all(
        record.keys() & either for either in ({"date", "date_unixtime"}, {"from", "actor"})
    )


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    records = json_stream.stream(file, reading, _ROUTES, needs="type")
    return reading.convert(file, records, _Export(file, reading).message)


class _Export:
    """Remembers the chat, and the names that later messages refer to."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._dates = Dates(file, reading)
        self._names: dict[str, str] = {}
        self._chat: Record | None = None
        self._chats = 0
        self._channel = ""

    def message(self, found: tuple[Record, Record]) -> Message:
        record, chat = found
        if chat is not self._chat:
            self._enter(chat)
        service = record.get("type") in ("service", "unsupported")
        speaker = as_text(record.get("from"), record.get("actor"))
        speaker_id = as_label(record.get("from_id"), record.get("actor_id"))
        if speaker and speaker_id:
            self._names[speaker_id] = speaker
        own, chat_id = as_label(record.get("id")), as_text(chat.get("id"))
        mentions: dict[str, str] = {}
        lines = [*rich.lines(record.get("rich_message")), record.get("text")]
        text = content.paragraphs(*_other_texts(record), *(self._text(x, mentions) for x in lines))
        # `message_id` is what a notice says was pinned.
        parent = as_label(record.get("reply_to_message_id"), service and record.get("message_id"))
        # The ids of another chat are not this one's.
        is_reply = not (record.get("reply_to_peer_id") or service)
        has_links = as_text(chat.get("type")).endswith(("_supergroup", "_channel"))
        is_topic = record.get("action") == "topic_created"
        return Message(
            speaker,
            text or (self._notice(record, speaker) if service else ""),
            channel=self._channel,
            id=own,
            speaker_id=speaker_id,
            time=self._time(record),
            kind="system" if service else "message",
            reply_to=parent if is_reply else None,
            meta=content.filled(
                attachments=_files(record),
                mentions=mentions,
                refers_to=None if is_reply else parent,
                reactions=content.reactions(
                    (reaction.get("emoji", reaction.get("type")), reaction.get("count"))
                    for reaction in records_in(record.get("reactions"))
                ),
                edited=not _is_never(record.get("edited")) and record.get("edited"),
                bot=chat.get("type") == "bot_chat" and speaker_id == f"user{chat_id}",
                topic=is_topic and as_text(record.get("title"), own),
                channel_id=chat_id,
                permalink=has_links and chat_id and own and f"https://t.me/c/{chat_id}/{own}",
                **{name: record.get(name) for name in _KEPT},
            ),
        )

    def _enter(self, chat: Record) -> None:
        self._chat = chat
        self._chats += 1
        name = as_text(chat.get("name"), as_text(chat.get("type")).replace("_", " "))
        identity = as_text(chat.get("id"), f"{self._file.path} {self._chats}")
        if chat.get("type") == "personal_chat":
            self._reading.add_aliases(f"user{identity}", as_text(chat.get("name")))
        self._channel = self._reading.channel(name or self._file.stem, f"telegram {identity}")
        if as_text(chat.get("type")).endswith(("_group", "_channel", "personal_chat")):
            plain_chats(self._reading).add(self._channel)

    def _text(self, value: object, mentions: dict[str, str]) -> str:
        if not isinstance(value, list):
            return body(value)
        pieces = []
        for piece in value:
            entity = as_record(piece)
            text = as_text(piece, entity.get("text"))
            if entity.get("type") == "mention_name":
                # The piece's text is whatever the writer typed, often a first name.
                number = as_text(entity.get("user_id"))
                user = number if number in self._names else f"user{number}"
                mentions[user] = self._names.get(user, text.removeprefix("@"))
                text = f"@{mentions[user]}"
            pieces.append(content.linked(text, as_text(entity.get("href"))))
        return "".join(pieces)

    def _notice(self, record: Record, speaker: str) -> str:
        members = [name for name in map(as_text, as_list(record.get("members"))) if name]
        for name in (*members, as_text(record.get("inviter"))):
            self._reading.add_aliases(name, name)
        action = as_text(record.get("action"), record.get("type")).replace("_", " ")
        subject = as_text(*map(record.get, ("title", "new_title", "information_text")))
        details = ", ".join(filter(None, [subject, *members]))
        return f"{speaker} {action}{details and ': '}{details}".strip()

    def _time(self, record: Record) -> Moment | None:
        """`date` is on the exporter's wall clock. Newer exports add the instant."""
        local = self._dates.read(record.get("date"))
        instant = self._dates.read(record.get("date_unixtime"))
        if isinstance(local, dt.datetime) and isinstance(instant, dt.datetime) and instant.tzinfo:
            offset = local.replace(tzinfo=dt.UTC) - instant
            if abs(offset) < dt.timedelta(hours=15) and offset.total_seconds() % 900 == 0:
                return local.replace(tzinfo=dt.timezone(offset))
        return instant or local


def _is_never(edited: object) -> bool:
    """Old exports give every message that was not edited the first second of 1970."""
    return as_text(edited).startswith(("1970", "1969"))


def _other_texts(record: Record) -> Iterator[str]:
    """Yield the lines of a poll, a to-do list or a place."""
    for box in records_in([record.get("poll"), record.get("todo_list")]):
        yield as_text(box.get("question"), box.get("title"))
        yield from each(box.get("answers"), "text")
    yield from (as_text(record.get(name)) for name in ("place_name", "address"))


def _files(record: Record) -> list[str]:
    """A file that was not downloaded has a sentence in brackets in place of its path."""
    paths = {kind: as_text(record.get(kind)) for kind in ("photo", "file") if record.get(kind)}
    name = as_text(record.get("file_name"), record.get("media_type"))
    own = [(name or kind) if path[:1] in "(" else path for kind, path in paths.items()]
    return [*own, *content.strings_under(record.get("rich_message"), {"photo", "file"})]


JSON = Format(
    recognises=_recognises, read=_read, order="reversible", platform="telegram", finish=in_topics
)
