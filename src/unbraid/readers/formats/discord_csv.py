"""DiscordChatExporter's CSV, which has no message ids and no replies."""

import re
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message
from unbraid.readers.formats import discord, text_table
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing.json_values import filled
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_COLUMNS = frozenset({"author", "date", "content", "attachments"})
_DISCRIMINATOR = re.compile(r"(?<=.)#\d{4}$")


def _recognises(sample: Sample) -> bool:
    header = text_table.header_of(sample)
    return header is not None and {name.lower() for name in header.names} >= _COLUMNS


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    channel = None
    for file in files:
        for message in text_table.read([file], reading):
            if len(files) > 1:
                channel = message.channel = channel or message.channel
            # Mentions are written without it.
            message.speaker = _DISCRIMINATOR.sub("", message.speaker)
            meta = {name.lower(): value for name, value in message.meta.items()}
            urls = re.split(r",(?=https?:)", str(meta.pop("attachments", "")))
            message.meta = meta | filled(attachments=list(filter(None, urls)))
            yield message


FORMAT = Format(recognises=_recognises, read=_read, part_of=discord.part_of)
