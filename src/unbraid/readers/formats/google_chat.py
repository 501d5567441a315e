"""Google Chat in Takeout: a folder for each space, with `messages.json`."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records
from unbraid.readers.parsing.content import filled, paragraphs, quoted, reactions
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import (
    Record,
    as_label,
    as_list,
    as_record,
    as_text,
    body,
    dig,
    each,
    records_in,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File, tidy_name


def _recognises(sample: Sample) -> bool:
    pairs = ("creator", "topic_id"), ("creator", "created_date"), ("deleted_date", "topic_id")
    return any(sample.has_record(*pair) for pair in pairs)


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    return reading.convert(file, json_records.records(file, reading), _Space(file, reading).message)


class _Space:
    """Reads the file once ahead: every message has a topic, but only a shared one is a thread."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading, self._dates = file, reading, Dates(file, reading)
        about = file.find(file.path.with_name("group_info.json"))
        folder = tidy_name(file.path.parent.name) if about or not file.named else ""
        name = about and Sample(about, reading).fields.get("name")
        self._name = as_text(name, folder if file.stem == "messages" else "", file.stem)
        self._topics, self._said = DiskCache(), DiskCache()
        for _, record in json_records.records(file, reading.ahead()):
            topic = as_text(record.get("topic_id"))
            self._topics[topic] = (self._topics.get(topic) or 0) + 1

    def message(self, record: Record) -> Message:
        deleted = record.get("message_state") == "DELETED" or "deleted_date" in record
        if not (deleted or record.keys() & {"creator", "text"}):
            raise RecordError("not a Google Chat message")
        creator, text = (
            as_record(record.get("creator")),
            "" if deleted else body(record.get("text")),
        )
        own, topic = as_label(record.get("message_id")), as_text(record.get("topic_id"))
        space = own.partition("/")[0] if own and "/" in own else ""
        # A quote has the words and their author, but no id.
        quote_of = as_record(record.get("quoted_message_metadata"))
        parent = self._said.get(_words(quote_of)) if quote_of else None
        versions = list(records_in(record.get("previous_message_versions")))
        for version in (*versions, record):
            self._said[_words({**version, "creator": creator})] = own
        sent = [record.get("created_date"), *(version.get("created_date") for version in versions)]
        return Message(
            as_text(creator.get("name"), creator.get("email")),
            text if parent else paragraphs(quoted(as_text(quote_of.get("text"))), text),
            channel=self._reading.channel(self._name, f"google {space or self._file.path}"),
            id=own,
            speaker_id=as_label(creator.get("email")),
            time=self._dates.read(as_text(*sent, record.get("updated_date"))),
            reply_to=parent,
            thread=topic if topic and self._topics.get(topic) > 1 else None,
            meta=filled(
                attachments=each(record.get("attached_files"), "original_name", "export_name"),
                reactions=reactions(
                    (
                        dig(r, "emoji", "unicode") or "custom_emoji",
                        len(as_list(r.get("reactor_emails"))) or 1,
                    )
                    for r in records_in(record.get("reactions"))
                ),
                edited=bool(record.get("updated_date")),
                deleted=deleted,
                bot=creator.get("user_type") == "Bot",
                channel_id=space,
                permalink=space and f"https://chat.google.com/room/{quote(own or '')}",
            ),
        )


def _words(record: Record) -> str:
    return str(hash((as_text(dig(record, "creator", "name")), as_text(record.get("text")))))


FORMAT = Format(
    recognises=_recognises,
    read=_read,
    companions=frozenset({"group_info.json", "user_info.json", "unsentmessages.json"}),
    order="reversible",
    platform="google-chat",
    global_ids=True,
)
