"""Zulip: the API's messages, and zulip-archive's folders of streams with a file for each topic."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import unquote

from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records, markup
from unbraid.readers.parsing.content import filled, reactions
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_label, as_text, body, each
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_STREAM_FOLDER = re.compile(r"(\d+)-(.+)")
_NEAR = re.compile(r"#narrow/.*/near/(\d+)")
_QUOTE_REPLY = re.compile(
    r"@_\*\*[^*]+\*\* \[[^]]+\]\(\S+/near/(\d+)\).*\n(`{3,})quote\n(?s:.*?)\n\2\n*"
)
_MENTION = re.compile(r"@_?\*\*([^*|\n]+)(?:\|(\d+))?\*\*")


def _recognises(sample: Sample) -> bool:
    return sample.has_record("sender_full_name", "content", "timestamp", "id")


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    convert = partial(_message, file, reading, Dates(file, reading))
    return reading.convert(file, json_records.records(file, reading), convert)


def _decoded(name: str) -> str:
    """Zulip's addresses, and so the archive's names, have `.20` for `%20`."""
    return unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", name))


def _message(file: File, reading: Reading, dates: Dates, record: Record) -> Message:
    if not record.keys() & {"sender_full_name", "content"}:
        raise RecordError("not a Zulip message")
    recipient, stream_id = record.get("display_recipient"), as_text(record.get("stream_id"))
    name = as_text(recipient, ", ".join(sorted(each(recipient, "full_name"))))
    topic = as_text(record.get("subject"), record.get("topic"))
    if not name and (folder := _STREAM_FOLDER.fullmatch(file.path.parent.name)):
        stream_id, name = folder[1], _decoded(folder[2])
    if recipient is None:
        topic = topic or _decoded(file.stem)
    topic = topic.removeprefix("✔ ")  # Resolving a topic renames it.
    own, speaker = as_label(record.get("id")), as_text(record.get("sender_full_name"))
    text = _Text(body(record.get("content")), record.get("content_type") == "text/x-markdown")
    # The archive has no senders' ids, so people go by their names.
    by_name = "sender_id" not in record
    deleted = text.text == "(deleted)"
    url = own and stream_id and reading.options.workspace_url
    return Message(
        speaker,
        "" if deleted else text.text,
        channel=reading.channel(name or file.stem, f"zulip {stream_id or name or file.path}"),
        id=own,
        speaker_id=as_label(record.get("sender_id")),
        time=dates.read(record.get("timestamp")),
        kind="system" if speaker == "Notification Bot" else "message",
        reply_to=text.quoted_id,
        thread=topic.casefold() or None,
        meta=filled(
            attachments=list(text.files),
            mentions={name if by_name else id: name for id, name in text.mentions.items()},
            reactions=reactions(
                (emoji, 1) for emoji in each(record.get("reactions"), "emoji_name")
            ),
            edited=bool(record.get("last_edit_timestamp")),
            deleted=deleted,
            bot="bot@" in as_text(record.get("sender_email")) or speaker.endswith(" Bot"),
            topic=topic,
            channel_id=stream_id,
            permalink=url and f"{url}/#narrow/stream/{stream_id}/near/{own}",
        ),
    )


class _Text:
    """A message's content, less the quote with which it replies."""

    def __init__(self, content: str, is_markdown: bool) -> None:
        self.mentions: dict[str, str] = {}
        self.files: dict[str, None] = {}
        self.quoted_id: str | None = None
        if is_markdown:
            if reply := _QUOTE_REPLY.match(content):
                self.quoted_id, content = reply[1], content[reply.end() :]
            self.text = _MENTION.sub(lambda found: self._mention(*found.groups()), content)
            return
        root = markup.fragment(content)
        self._quote = root.xpath(
            "body/*[1][self::p][span][a][following-sibling::*[1][self::blockquote]]"
        )
        if self._quote and (near := _NEAR.search(self._quote[0].find("a").get("href", "")[:2000])):
            self.quoted_id = near[1]
            self._quote.append(self._quote[0].getnext())
        self.text = markup.text_of(root, self._special)

    def _mention(self, name: str, user: str | None) -> str:
        if user != "*" and name not in ("all", "everyone", "stream", "channel", "topic"):
            self.mentions[user or name] = name
        return f"@{name}"

    def _special(self, element: markup.Element) -> str | None:
        classes, target = markup.classes(element), element.get("href", "")
        if (self.quoted_id and element in self._quote) or "message_embed" in classes:
            return ""
        if "user-mention" in classes:
            return self._mention(
                markup.plain(element).removeprefix("@"), element.get("data-user-id")
            )
        if "katex" in classes:
            return f"$${''.join(element.xpath('.//annotation/text()'))}$$"
        if "/user_uploads/" in target:
            self.files[target] = None
        if element.tag == "img" and "emoji" in classes:
            return element.get("alt", "")
        return "" if "message_inline_image" in classes else None


def _within_topics(messages: Iterator[Message], file: File, reading: Reading) -> Iterator[Message]:
    """A quote from another topic is a reference, since the topic is the thread."""
    threads = DiskCache()
    for message in messages:
        threads[message.id or ""] = message.thread
        if message.reply_to and threads.get(message.reply_to) != message.thread:
            message.meta["refers_to"] = message.reply_to
            message.reply_to = message.reply_source = None
        yield message


FORMAT = Format(
    recognises=_recognises,
    read=_read,
    companions=frozenset({"stream_index.json"}),
    order="none",
    platform="zulip",
    finish=_within_topics,
)
