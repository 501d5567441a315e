"""Mattermost's bulk export: JSON Lines of users, channels and posts, with replies in their root."""

from collections.abc import Iterator, Sequence
from functools import partial

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import json_records
from unbraid.readers.parsing.content import filled, paragraphs, reactions, strings_under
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
from unbraid.readers.storage.inputs import File

_POSTS = ("post", "direct_post")


def _recognises(sample: Sample) -> bool:
    return any(
        (record.get("type") == "version" and "version" in record)
        or (record.get("type") in _POSTS and dig(record, record["type"], "create_at"))
        for record in sample.records
    )


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    bots: set[str] = set()
    convert = partial(_message, reading, Dates(file, reading), bots)
    return reading.convert(file, _posts(file, reading, bots), convert)


def _posts(
    file: File, reading: Reading, bots: set[str]
) -> Iterator[tuple[str, tuple[Record, Record]]]:
    """Yield (place, (post, its root))."""
    for place, line in json_records.records(file, reading):
        kind = as_text(line.get("type"))
        record = as_record(line.get(kind))
        if kind in ("user", "bot"):
            full_name = f"{as_text(record.get('first_name'))} {as_text(record.get('last_name'))}"
            user = as_text(record.get("username"))
            reading.add_aliases(user, user, full_name.strip(), as_text(record.get("nickname")))
            bots.update([user] if kind == "bot" else [])
        elif kind in ("", *_POSTS) or kind not in line:
            for post in (record, *records_in(record.get("replies"))):
                yield place, (post, record)


def _message(
    reading: Reading, dates: Dates, bots: set[str], found: tuple[Record, Record]
) -> Message:
    post, root = found
    if not post.keys() & {"user", "message"}:
        raise RecordError("not a Mattermost post")
    user, props = as_text(post.get("user")), as_record(post.get("props"))
    members = ", ".join(sorted(map(as_text, as_list(root.get("channel_members")))))
    name = as_text(root.get("channel"), members)
    posted_as = as_text(props.get("override_username"))
    cards = strings_under(props.get("attachments"), {"pretext", "title", "text", "value"})
    return Message(
        posted_as or user,
        paragraphs(body(post.get("message")), *cards),
        channel=reading.channel(name, f"mattermost {as_text(root.get('team'))} {name}"),
        # The export has no ids. The millisecond is the same in every export.
        id=as_label(post.get("create_at")),
        speaker_id=f"{user}:{posted_as}" if posted_as else user,
        time=dates.read(post.get("create_at")),
        kind="system" if as_text(post.get("type")).startswith("system_") else "message",
        thread=as_label(root.get("create_at")) if root.get("replies") else None,
        meta=filled(
            attachments=each(post.get("attachments"), "path"),
            reactions=reactions((emoji, 1) for emoji in each(post.get("reactions"), "emoji_name")),
            edited=bool(post.get("edit_at")),
            bot=user in bots or "true" in (props.get("from_webhook"), props.get("from_bot")),
        ),
    )


FORMAT = Format(recognises=_recognises, read=_read, order="none", platform="mattermost")
