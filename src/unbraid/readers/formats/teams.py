"""Microsoft Teams: Graph's `chatMessage` objects, from the API or from Teams' own data export."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import content, json_records, markup
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import (
    Record,
    as_label,
    as_record,
    as_text,
    body,
    dig,
    loads,
    records_in,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_CARD_TEXTS = frozenset({"title", "subtitle", "text", "value", "codeSnippet"})
_LINKS = "https://teams.microsoft.com/l/message"


def _recognises(sample: Sample) -> bool:
    return sample.has_record("createdDateTime", "body", "from") or sample.has_record(
        "CreatedDateTime", "Body", "From"
    )


def _records(file: File, reading: Reading) -> Iterator[tuple[str, Record]]:
    for place, record in json_records.records(file, reading):
        yield place, (record := _as_in_api(record))
        for reply in records_in(record.get("replies")):
            yield (
                place,
                {"channelIdentity": record.get("channelIdentity")}
                | reply
                | {"replyToId": record.get("id")},
            )


def _as_in_api(value: Any) -> Any:
    """The data export and PowerShell begin each field's name with a capital."""
    if isinstance(value, dict):
        return {name[:1].lower() + name[1:]: _as_in_api(each) for name, each in value.items()}
    return list(map(_as_in_api, value)) if isinstance(value, list) else value


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    dates, names = Dates(file, reading), dict[str, str]()
    listing = file.path.with_name(file.path.name.replace("messages_", "channels_", 1))
    if listing != file.path and (found := file.find(listing)):
        for _, listed in _records(found, reading):
            names[as_text(listed.get("id"))] = as_text(listed.get("displayName"))

    def convert(record: Record) -> Message:
        message = _message(record, dates)
        identity = message.meta.get("channel_id", file.path)
        message.channel = reading.channel(names.get(identity) or file.stem, f"teams {identity}")
        return message

    return reading.convert(file, _records(file, reading), convert)


def _message(record: Record, dates: Dates) -> Message:
    if not record.keys() & {"body", "createdDateTime"}:
        raise RecordError("not a Teams message")
    own, root = as_label(record.get("id")), as_label(record.get("replyToId"))
    application = as_record(dig(record, "from", "application"))
    sender = as_record(dig(record, "from", "user")) or application
    channel = as_text(dig(record, "channelIdentity", "channelId"))
    place = channel or as_text(record.get("chatId"))
    event = as_text(dig(record, "eventDetail", "@odata.type")).rpartition(".")[2]
    spoken = as_text(record.get("messageType"), "message") == "message"
    text = _Body(record)
    team = as_text(dig(record, "channelIdentity", "teamId"))
    within = content.filled(groupId=team, parentMessageId=root or own)
    query = urlencode(within if channel else {"context": '{"contextType":"chat"}'})
    link = own and place and f"{_LINKS}/{quote(place)}/{quote(own)}?{query}"
    return Message(
        as_text(sender.get("displayName"), sender.get("id")),
        text.text or event.removesuffix("EventMessageDetail"),
        id=own,
        speaker_id=as_label(sender.get("id")),
        time=dates.read(record.get("createdDateTime")),
        kind="message" if spoken else "system",
        reply_to=text.quoted_id,
        # In a channel, every reply names the post that its thread is under.
        thread=root or (own if spoken and not record.get("chatId") else None),
        meta=content.filled(
            attachments=text.files,
            mentions=text.mentions,
            reactions=content.reactions(
                (each.get("reactionType"), 1) for each in records_in(record.get("reactions"))
            ),
            edited=bool(record.get("lastEditedDateTime")),
            deleted=bool(record.get("deletedDateTime")),
            bot=bool(application) and sender is application,
            channel_id=place,
            permalink=as_text(record.get("webUrl"), link),
        ),
    )


class _Body:
    """What a message's subject, HTML and attachments hold."""

    def __init__(self, record: Record) -> None:
        self.files: list[str] = []
        self.mentions: dict[str, str] = {}
        self.quoted_id: str | None = None
        self._users = {
            as_text(mention.get("id")): as_text(dig(mention, "mentioned", "user", "id"))
            for mention in records_in(record.get("mentions"))
        }
        text = body(dig(record, "body", "content"))
        if as_text(dig(record, "body", "contentType")).lower() == "html":
            text = markup.text_of(markup.fragment(text), self._special)
        attached = map(self._attached, records_in(record.get("attachments")))
        self.text = content.paragraphs(as_text(record.get("subject")), text, *attached)

    def _special(self, element: markup.Element) -> str | None:
        if element.get("itemtype", "").endswith("/Reply") and element.get("itemid"):
            # The quote holds the name and the words of the message that is answered.
            self.quoted_id = self.quoted_id or element.get("itemid")
            return ""
        if element.tag == "at":
            name, user = markup.plain(element), self._users.get(element.get("id"))
            before = element.getprevious()
            adjoins = before is not None and before.tag == "at" and not (before.tail or "").strip()
            # Teams makes a mention of each word of a name.
            if user and adjoins and self._users.get(before.get("id")) == user:
                self.mentions[user] = f"{self.mentions.get(user, '')[:100]} {name}"
                return name
            if user:
                self.mentions[user] = name
            return f"@{name}"
        if element.tag in ("emoji", "customemoji") or "Emoji" in element.get("itemtype", ""):
            return element.get("alt", "")
        if element.tag == "img":
            self.files.append(element.get("src") or "image")
        return None

    def _attached(self, attachment: Record) -> str:
        inner = attachment.get("content")
        if isinstance(inner, str):
            with suppress(RecordError):
                inner = loads(inner)
        if attachment.get("contentType") == "messageReference":
            self.quoted_id = as_label(self.quoted_id, dig(inner, "messageId"), attachment.get("id"))
            return ""
        if forwarded := as_text(dig(inner, "originalMessageContent")):
            return markup.text_of(markup.fragment(forwarded), self._special)
        if name := as_text(attachment.get("name"), attachment.get("contentUrl")):
            self.files.append(name)
        return content.paragraphs(*content.strings_under(inner, _CARD_TEXTS))


FORMAT = Format(
    recognises=_recognises,
    read=_read,
    companions=frozenset({"channels_*.json", "team*.json", "usersList.json", "meetings_*.json"}),
    order="none",
    platform="teams",
)
