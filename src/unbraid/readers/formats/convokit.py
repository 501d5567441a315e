"""A ConvoKit corpus. Each conversation is a channel, unless unbraid wrote the corpus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from unbraid.chat.identity import key
from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.reddit import DELETED
from unbraid.readers.parsing import json_records, sorting
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_label, as_record, as_text, body
from unbraid.readers.parsing.rows import RowReader
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_COMPANIONS = ("speakers", "users", "conversations", "corpus", "index")


def _recognises(sample: Sample) -> bool:
    named = sample.file.stem == "utterances"
    return any(
        {"id", "text"} <= record.keys()
        and record.keys() & {"conversation_id", "root"}
        and (
            named or record.keys() & {"reply-to", "vectors"} or {"reply_to", "meta"} <= set(record)
        )
        for record in sample.records
    )


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    corpus = _Corpus(file, reading)
    messages = reading.convert(file, json_records.records(file, reading), corpus.message)
    ordered = sorting.in_order((corpus.order, message) for message in messages)
    for _, channel in groupby(ordered, lambda message: message.channel):
        yield from _parents_first(channel, corpus.unseen)


class _Corpus:
    """Converts utterances.

    Attributes:
        order: Where the latest message belongs.
        unseen: The utterances that are still to come out of the sort.
    """

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._table, self._dates = RowReader(file, reading), Dates(file, reading)
        self._conversations, self._count = DiskCache(), 0
        self.order: sorting.Key = ()
        self.unseen = DiskCache()

    def message(self, record: Record) -> Message:
        meta = as_record(record.get("meta"))
        if original := as_record(meta.get("unbraid")):
            position = original.pop("position", None)
            self.order = 0, position if isinstance(position, int) and abs(position) < 2**53 else 0
            return self._table.message({**original, "text": record.get("text")})
        if not record.keys() & {"id", "text"}:
            raise RecordError("not an utterance")
        own = as_label(record.get("id"))
        root = as_text(record.get("conversation_id"), record.get("root"), self._file.stem)
        speaker = record.get("speaker", record.get("user"))
        speaker = as_text(speaker, as_record(speaker).get("id"))
        parent = as_label(record.get("reply-to"), record.get("reply_to"))
        if (text := body(record.get("text"))) in DELETED:
            text, meta["deleted"] = "", True
        message = Message(
            speaker,
            text,
            channel=self._reading.channel(root, f"{self._file.path} {root}"),
            id=own,
            speaker_id=f"{speaker}:{own}" if speaker == "[deleted]" else speaker,
            time=self._dates.read(record.get("timestamp")),
            reply_to=parent,
            reply_source="given" if parent or own == root else None,
            meta=meta,
        )
        if (rank := self._conversations.get(root)) is None:
            rank = self._conversations[root] = self._count = self._count + 1
        self.order = rank, sorting.seconds(message)
        self.unseen[key(message.channel, own)] = True
        return message


def _parents_first(messages: Iterable[Message], unseen: DiskCache) -> Iterator[Message]:
    """Hold a reply back until its parent has come, where times are missing, equal or wrong."""
    waiting: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message in messages:
        if message.reply_to and unseen.get(key(message.channel, message.reply_to)):
            waiting[message.reply_to].append(message)
            continue
        ready = [message]
        while ready:
            message = ready.pop()
            unseen[key(message.channel, message.id)] = False
            ready += reversed(waiting.pop(message.id, []))
            yield message
    for cycle in waiting.values():
        yield from cycle


FORMAT = Format(
    recognises=_recognises,
    read=_read,
    companions=frozenset(f"{name}.json" for name in _COMPANIONS),
)
