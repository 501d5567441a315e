"""Signal's own export: `main.jsonl`, with a line for each person, chat and message."""

import base64
import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records
from unbraid.readers.parsing.content import filled, paragraphs, quoted, reactions
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import (
    Record,
    as_record,
    as_text,
    body,
    dig,
    each,
    records_in,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File
from unbraid.readers.unique import UniqueNames

# The kinds of item that hold what a person sent. Any other is a notice.
_SENT = (
    *("standardMessage", "stickerMessage", "contactMessage", "viewOnceMessage", "poll"),
    *("directStoryReplyMessage", "paymentNotification", "giftBadge"),
)
_DELETED = ("remoteDeletedMessage", "adminDeletedMessage")
_UNKNOWN = "Unknown"


class _Recipient(NamedTuple):
    """A person or a group. `id` is the same in every export. A group's is its key, and secret."""

    id: str
    name: str


def _recognises(sample: Sample) -> bool:
    return sample.has_record("backupTimeMs") or any(
        "dateSent" in as_record(record.get("chatItem")) for record in sample.records
    )


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    export = _Export(file, reading)
    return reading.convert(file, json_records.records(file, reading), export.message)


class _Directory:
    """The people and chats of one export.

    Attributes:
        recipients, chats: By their ids, which hold only in this file.
        accounts: People by their account ids, which mentions use.
    """

    def __init__(self, records: Iterable[Record], reading: Reading) -> None:
        self.recipients: dict[str, _Recipient] = {}
        self.accounts: dict[str, _Recipient] = {}
        owner, owner_name, members, chats = "", "You", set[str](), dict[str, str]()
        for record in records:
            if account := as_record(record.get("account")):
                owner_name = _full_name(account, "givenName", "familyName") or owner_name
            if chat := as_record(record.get("chat")):
                chats[as_text(chat.get("id"))] = as_text(chat.get("recipientId"))
            recipient = as_record(record.get("recipient"))
            number = as_text(recipient.get("id"))
            if "self" in recipient:
                owner = number
            elif "releaseNotes" in recipient:
                self.recipients[number] = _Recipient("Signal", "Signal")
            elif "contact" in recipient:
                person = _contact(as_record(recipient["contact"]), number, reading)
                self.recipients[number] = self.accounts[person.id] = person
            elif group := as_record(recipient.get("group")):
                title = _full_name(as_record(dig(group, "snapshot", "title")), "title") or "Group"
                self.recipients[number] = _Recipient(as_text(group.get("masterKey"), number), title)
                members.update(map(_account, each(dig(group, "snapshot", "members"), "userId")))
        # The owner's account id is not stated, but it is the one member's that is no contact's.
        others = members - self.accounts.keys()
        own = _Recipient(others.pop() if len(others) == 1 else owner_name, owner_name)
        self.recipients[owner] = self.accounts[own.id] = own
        self.chats = {chat: self.recipients.get(number) for chat, number in chats.items()}


def _contact(contact: Record, number: str, reading: Reading) -> _Recipient:
    """Choose a name as the app does."""
    phone = as_text(contact.get("e164"))
    names = (
        _full_name(as_record(contact.get("nickname")), "given", "family"),
        _full_name(contact, "systemNickname"),
        _full_name(contact, "systemGivenName", "systemFamilyName"),
        _full_name(contact, "profileGivenName", "profileFamilyName"),
        as_text(contact.get("username")),
        phone and f"+{phone}",
    )
    id = _account(as_text(contact.get("aci"))) or as_text(*reversed(names), f"contact {number}")
    reading.add_aliases(id, *names)
    return _Recipient(id, as_text(*names, _UNKNOWN))


def _full_name(record: Record, *fields: str) -> str:
    parts = (as_text(record.get(field)).strip() for field in fields)
    return unicodedata.normalize("NFC", " ".join(filter(None, parts)))


def _account(encoded: str) -> str:
    """Return an account id as Signal's other tools show it."""
    try:
        return str(uuid.UUID(bytes=base64.b64decode(encoded)))
    except ValueError:
        return encoded


class _Export:
    """Turns chat items into messages. An item has no id, so it takes the time it was first sent."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading, self._dates = file, reading, Dates(file, reading)
        ahead = json_records.records(file, reading.ahead())
        self._directory = _Directory((record for _, record in ahead), reading)
        self._ids, self._sent = UniqueNames(), DiskCache()

    def message(self, record: Record) -> Message | None:
        if "chatItem" not in record:
            return None
        item = as_record(record["chatItem"])
        chat_id, author_id = as_text(item.get("chatId")), as_text(item.get("authorId"))
        if not chat_id:
            raise RecordError("the message has no chat")
        # The line that names a chat or a person may have been damaged.
        chat = self._directory.chats.get(chat_id) or _Recipient(chat_id, f"chat {chat_id}")
        author = self._directory.recipients.get(author_id)
        author = author or _Recipient(f"contact {author_id}", _UNKNOWN)
        # Each edit is sent anew, and a reply may quote any of the versions.
        versions = each([*records_in(item.get("revisions")), item], "dateSent")
        message = self._content(item, chat_id)
        message.speaker, message.speaker_id = author.name, author.id
        message.channel = self._reading.channel(chat.name, f"signal {chat.id}")
        if versions:
            message.time = self._dates.read(versions[0])
            message.id = self._ids.unique(versions[0], (chat_id, author_id, self._reading.place))
        if len(versions) > 1:
            message.meta["edited"] = True
        for sent in versions if message.kind == "message" else ():
            self._sent[f"{chat_id} {author_id} {sent}"] = message.id
        return message

    def _content(self, item: Record, chat_id: str) -> Message:
        if item.keys() & _DELETED:
            return Message("", "", meta={"deleted": True})
        if (kind := next((kind for kind in _SENT if kind in item), None)) is None:
            return Message("", _notice(as_record(item.get("updateMessage"))), kind="system")
        sent, mentions = as_record(item[kind]), dict[str, str]()
        written = as_record(sent.get("textReply", sent))
        if "longText" in written:
            warning = "the end of a very long message is in an attachment, and was not read"
            self._reading.warn(self._file, warning)
        quote = as_record(sent.get("quote"))
        target = (as_text(quote.get(field)) for field in ("authorId", "targetSentTimestamp"))
        parent = self._sent.get(" ".join([chat_id, *target])) if quote else None
        files = [as_record(file.get("pointer")) for file in records_in(sent.get("attachments"))]
        text = paragraphs(
            "" if parent else quoted(self._text(quote.get("text"), mentions)),
            self._text(written.get("text"), mentions),
            as_text(*map(sent.get, ("question", "emoji", "note"))),
            *each(sent.get("options"), "option"),
            *each(files, "caption"),
        )
        attachments = each(files, "fileName", "contentType")
        if kind != "standardMessage" and not text:
            attachments = [_in_words(kind.removesuffix("Message"))]
        counts = reactions((emoji, 1) for emoji in each(sent.get("reactions"), "emoji"))
        meta = filled(attachments=attachments, reactions=counts, mentions=mentions)
        return Message("", unicodedata.normalize("NFC", text), reply_to=parent, meta=meta)

    def _text(self, text: object, mentions: dict[str, str]) -> str:
        """Return the words with each mention spelled out, and add those to `mentions`."""
        if not isinstance(text, dict | None):
            raise RecordError("the text is not an object")
        units = body(dig(text, "body")).encode("utf-16-le", "replace")
        ranges = [
            (_offset(span, "start"), _offset(span, "length"), _account(as_text(span["mentionAci"])))
            for span in records_in(dig(text, "bodyRanges"))
            if "mentionAci" in span
        ]
        pieces, done = list[bytes](), 0
        for start, length, account in sorted(ranges):
            if done <= start < start + length <= len(units):
                person = self._directory.accounts.get(account)
                mentions.update([person] if person else [])
                tag = f"@{person.name if person else _UNKNOWN}".encode("utf-16-le", "replace")
                pieces += units[done:start], tag
                done = start + length
        return b"".join([*pieces, units[done:]]).decode("utf-16-le", "replace")


def _offset(span: Record, field: str) -> int:
    """Return a range's number of UTF-16 units in bytes. The export leaves out a 0."""
    digits = as_text(span.get(field))[:9]
    return 2 * int(digits) if digits.isdecimal() else 0


def _notice(update: Record) -> str:
    """Name what happened. The export has no sentence for it."""
    changes = records_in(dig(update, "groupChange", "updates"))
    names = [name for change in changes for name in change]
    names = names or [as_text(dig(update, "simpleUpdate", "type"), *update, "notice")]
    return ", ".join(_in_words(name.removesuffix("Update")) for name in names)


def _in_words(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


FORMAT = Format(
    recognises=_recognises, read=_read, companions=frozenset({"metadata.json"}), platform="signal"
)
