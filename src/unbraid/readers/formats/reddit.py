"""Pushshift's dumps of Reddit posts and comments. Each post is a channel."""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records, sorting
from unbraid.readers.parsing.content import filled, unescaped
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import Record, as_text, body
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

#: What Reddit shows in place of a name or a text that is gone.
DELETED = ("[deleted]", "[removed]", "[ Removed by Reddit ]")

_POST, _COMMENT = "t3_", "t1_"
_ID = re.compile(r"(?:t\d_)?([0-9a-z]{1,12})")


def _recognises(sample: Sample) -> bool:
    return any(
        {"link_id", "parent_id", "body"} <= record.keys()
        or ({"title", "created_utc"} <= record.keys() and record.keys() & {"selftext", "subreddit"})
        for record in sample.records
    )


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    """Posts and comments come in separate files, interleaved and not always in order."""
    messages = (
        message
        for file in files
        for message in reading.convert(
            file, json_records.records(file, reading), partial(_message, Dates(file, reading))
        )
        if reading.selection.wants(message.channel)
    )
    post = None
    ordered = sorting.in_order((_key(message), message) for message in messages)
    # Dumps overlap, and the later file has the later copy.
    for _, (*_, message) in groupby(ordered, lambda message: (message.channel, message.id)):
        if message.id == message.channel:
            post = message.id
        elif message.reply_to == message.channel != post:
            # Without its post, this is still known to answer no other comment.
            message.meta["unresolved_reply_to"], message.reply_to = message.reply_to, None
            reading.warn(files[0], "where a post is missing, each comment on it starts a thread")
        yield message


def _key(message: Message) -> sorting.Key:
    is_comment = message.id != message.channel
    return _number(message.channel), is_comment, sorting.seconds(message), _number(message.id)


def _number(name: str | None) -> int:
    """Ids count up in base 36. Any other id gets a number all the same."""
    if found := _ID.fullmatch(name or ""):
        return int(found[1], 36)
    return zlib.crc32((name or "").encode())


def _message(dates: Dates, record: Record) -> Message:
    own = as_text(record.get("id"), record.get("name"))
    if not own or not record.keys() & {"link_id", "title"}:
        raise RecordError("not a Reddit post or comment")
    if link := as_text(record.get("link_id")):
        post, name = _full_name(link, _POST), _full_name(own, _COMMENT)
        parent, parts = _parent(record.get("parent_id"), post), [body(record.get("body"))]
    else:
        post = name = _full_name(own, _POST)
        parent, parts = None, [body(record.get("title")), body(record.get("selftext"))]
    text = "\n\n".join(part for part in parts if part not in ("", *DELETED))
    author = as_text(record.get("author"))
    path = f"/comments/{post[3:]}/" + (f"_/{name[3:]}/" if link else "")
    path = as_text(record.get("permalink"), path)
    return Message(
        author,
        unescaped(text),
        channel=post,
        id=name,
        # Every deleted account has this name, and each may be someone else.
        speaker_id=f"{author}:{name}" if author in DELETED else author,
        time=dates.read(record.get("created_utc")),
        reply_to=parent,
        reply_source="given" if parent or not link else None,
        meta=filled(
            subreddit=record.get("subreddit"),
            url=record.get("url"),
            permalink=f"https://www.reddit.com{path}" if path.startswith("/") else path,
            edited=bool(record.get("edited")),
            deleted=parts[-1] in DELETED,
            bot=author == "AutoModerator",
        ),
    )


def _full_name(name: str, kind: str) -> str:
    return name if name.startswith((_POST, _COMMENT)) else kind + name


def _parent(value: object, post: str) -> str | None:
    if isinstance(value, int) and value > 0:
        # Some dumps give the parent's id in base 10.
        digits = ""
        while value:
            value, digit = divmod(value, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        value = digits
    if not (name := as_text(value)):
        return None
    return post if _POST + name == post else _full_name(name, _COMMENT)


FORMAT = Format(recognises=_recognises, read=_read, part_of=lambda file: ("reddit", ""))
