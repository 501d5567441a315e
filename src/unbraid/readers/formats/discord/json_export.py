"""DiscordChatExporter's JSON, and the API's messages, whose fields differ only in spelling."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.discord.channel import DiscordChannel, Embed, part_of, with_embeds
from unbraid.readers.parsing import content, json_records, json_stream
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.json_values import (
    Record,
    as_label,
    as_record,
    as_text,
    body,
    dig,
    each,
    records_in,
)
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

# The exporter writes a type that it has no name for as a number. 20 and 23 answer a command.
_MAY_REPLY = frozenset({"", "default", "0", "reply", "19"})
_SPOKEN = _MAY_REPLY | {"20", "23", "chatinputcommand", "contextmenucommand"}
_MARKUP = re.compile(
    r"<(?:@!?(?P<user>\d+)|@&(?P<role>\d+)|#(?P<channel>\d+)|t:(?P<time>\d{1,10})(?::\w)?"
    r"|a?(?P<emoji>:\w+:)\d+|(?P<command>/[\w -]{1,100}):\d+)>"
)
_PAGE = re.compile(r"(?<=.)[-_ ]page[-_ ]?\d+$")


def _recognises_export(sample: Sample) -> bool:
    if "guild" in sample.fields and isinstance(sample.fields.get("channel"), dict):
        return sample.route is not None or not sample.line_records
    return sample.route == ("messages",) and any(map(_is_message, sample.records))


def _recognises_api(sample: Sample) -> bool:
    return "guild" not in sample.fields and any(
        _is_message(record)
        and "username" in record["author"]
        and record.keys() & {"channel_id", "mentions", "message_reference"}
        for record in sample.records
    )


def _is_message(record: Record) -> bool:
    return isinstance(record.get("author"), dict) and {"timestamp", "content"} <= record.keys()


def _read_export(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    def convert(file: File, dates: Dates, found: tuple[Record, Record]) -> Message:
        record, export = found
        if file not in reading.exported_at:
            with suppress(ValueError, OverflowError):
                made = dt.datetime.fromisoformat(as_text(export.get("exportedAt")))
                reading.exported_at[file] = made.timestamp()
        about = as_record(export.get("channel"))
        channel = DiscordChannel(
            as_text(about.get("name"), files[0].stem),
            as_text(about.get("id")),
            as_text(dig(export, "guild", "id")),
            as_text(about.get("category")) if "Thread" in as_text(about.get("type")) else None,
        )
        return channel.place(_message(record, channel, reading, dates), files[0], reading)

    for file in files:
        records = json_stream.stream(file, reading, [("messages",)], needs="channel")
        yield from reading.convert(file, records, partial(convert, file, Dates(file, reading)))


def _read_api(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    dates, name = Dates(file, reading), _PAGE.sub("", file.stem)

    def convert(record: Record) -> Message:
        channel = DiscordChannel(
            name, as_text(record.get("channel_id")), as_text(record.get("guild_id"))
        )
        return channel.place(_message(record, channel, reading, dates), file, reading)

    return reading.convert(file, json_records.records(file, reading), convert)


def _message(record: Record, channel: DiscordChannel, reading: Reading, dates: Dates) -> Message:
    author = as_record(record.get("author"))
    asker = dig(record, "interaction", "user") or dig(record, "interaction_metadata", "user")
    bot = True in (author.get("isBot"), author.get("bot")) or bool(record.get("webhook_id"))
    forwards = [record.get("forwardedMessage")]
    forwards += (
        snapshot.get("message") for snapshot in records_in(record.get("message_snapshots"))
    )
    parts = [record, *records_in(forwards)]
    mentioned = [user for part in parts for user in records_in(part.get("mentions"))]
    mentioned += records_in([asker])
    for user in (author, *mentioned):
        reading.add_aliases(as_text(user.get("id"), _name(user)), _handle(user))
    channels = {as_text(c.get("id")): _name(c) for c in records_in(record.get("mention_channels"))}
    text = content.paragraphs(*(_text(part, bot) for part in parts))
    if isinstance(asker, dict):
        # The answer to a command is for whoever gave it, and the command is not in the export.
        text = f"@{_name(asker)} {text}".rstrip()
    reference = as_record(record.get("reference") or record.get("message_reference"))
    target = as_label(reference.get("messageId"), reference.get("message_id"))
    replies = target is not None and _is_reply(record, reference, channel.id)
    speaker_id = as_label(author.get("id"))
    return Message(
        _name(author),
        _resolved(text, author, mentioned, channels | {channel.id: channel.name}),
        id=as_label(record.get("id")),
        speaker_id=reading.persona(speaker_id, _name(author)) if bot and speaker_id else speaker_id,
        time=dates.read(record.get("timestamp")),
        kind="message" if as_text(record.get("type")).lower() in _SPOKEN else "system",
        reply_to=target if replies else None,
        meta=content.filled(
            attachments=[
                name
                for part in parts
                for name in each(part.get("attachments"), "url", "fileName", "filename")
            ],
            embeds=each(record.get("embeds"), "title", "description", "url"),
            stickers=each(record.get("stickers") or record.get("sticker_items"), "name"),
            mentions={as_text(user.get("id")): _name(user) for user in mentioned},
            forwarded=as_text(*(part.get("content") for part in parts[1:])),
            refers_to=None if replies else target,
            reactions=content.reactions(
                (dig(reaction, "emoji", "name"), reaction.get("count"))
                for reaction in records_in(record.get("reactions"))
            ),
            edited=bool(record.get("timestampEdited") or record.get("edited_timestamp")),
            bot=bot,
        ),
    )


def _text(record: Record, bot: bool) -> str:
    embeds = (
        Embed(
            as_text(embed.get("url")),
            as_text(embed.get("title")),
            as_text(embed.get("description")),
            [
                (as_text(field.get("name")), as_text(field.get("value")))
                for field in records_in(embed.get("fields"))
            ],
        )
        for embed in records_in(record.get("embeds"))
    )
    return content.paragraphs(
        with_embeds(body(record.get("content")), embeds, bot=bot),
        *content.strings_under(record.get("components"), {"content"}),
        *content.strings_under(record.get("poll"), {"text"}),
    )


def _is_reply(record: Record, reference: Record, channel_id: str) -> bool:
    """Pins, thread starters, forwards and posts from followed channels have a reference too."""
    kind = as_text(record.get("type")).lower()
    if kind in ("reply", "19"):
        return True
    if as_text(reference.get("type")) in ("Forward", "1") or record.get("forwardedMessage"):
        return False
    # Older exporters show a forward only as a message with nothing in it.
    has_content = any(record.get(field) for field in ("content", "attachments", "stickers"))
    source = as_text(reference.get("channelId"), reference.get("channel_id"), channel_id)
    return kind in _MAY_REPLY and has_content and source == channel_id


def _name(user: Record) -> str:
    return as_text(user.get("nickname"), user.get("global_name"), _handle(user))


def _handle(user: Record) -> str:
    return as_text(user.get("name"), user.get("username"))


def _resolved(text: str, author: Record, mentioned: list[Record], channels: dict[str, str]) -> str:
    """A mention is `<@id>`, `@name` or `@nickname`, by the exporter's version and settings."""
    if mentioned and "@" in text:
        spellings = {f"@{_handle(user)}": _name(user) for user in mentioned if _handle(user)}
        spellings |= {f"@{_name(user)}": _name(user) for user in mentioned}
        text = re.sub(r"(@[^\s@#]+)#\d{4}\b", lambda m: m[1] if m[1] in spellings else m[0], text)
        text = content.replace_names(text, spellings, lambda found: f"@{spellings[found]}")
    if "<" not in text:
        return text
    roles = [role for user in (author, *mentioned) for role in records_in(user.get("roles"))]
    names = {as_text(named.get("id")): _name(named) for named in (*roles, *mentioned)}

    def readable(markup: re.Match[str]) -> str:
        kind, value = markup.lastgroup, markup[markup.lastgroup or 0]
        if kind == "time":
            return f"{dt.datetime.fromtimestamp(int(value), dt.UTC):%Y-%m-%d %H:%M} UTC"
        if kind == "channel":
            return f"#{channels.get(value, 'channel')}"
        if kind in ("user", "role"):
            return f"@{names.get(value, value if kind == 'user' else 'role')}"
        return value

    return _MARKUP.sub(readable, text)


JSON = Format(
    recognises=_recognises_export,
    read=_read_export,
    part_of=part_of,
    order="reversible",
    platform="discord",
)
API = Format(recognises=_recognises_api, read=_read_api, order="none", platform="discord")
