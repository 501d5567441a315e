"""What all of Discord's formats have in common."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from unbraid.chat.message import Message
from unbraid.readers.parsing.content import filled, paragraphs
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_PART = re.compile(r"(.*?)(?: \[part (\d+)\])?", re.DOTALL)


def part_of(file: File) -> tuple[str, str]:
    """The exporter splits `name` into `name`, `name [part 2]`, ..."""
    name, number = part.groups("") if (part := _PART.fullmatch(file.stem)) else (file.stem, "")
    return f"{file.path.parent}/{name}{file.path.suffix}", number.zfill(9)


@dataclass(frozen=True)
class DiscordChannel:
    """A channel, or a thread or forum post in the channel `parent`. What is unknown is empty."""

    name: str
    id: str
    guild: str
    parent: str | None = None

    def place(self, message: Message, file: File, reading: Reading) -> Message:
        """Put the message in this channel, with the way back to it."""
        message.channel = reading.channel(self.name, f"discord {self.id or file.path}")
        in_thread = self.parent is not None
        if in_thread and message.kind == "message":
            message.thread, message.thread_source = self.id or self.name, "given"
        # The exporter calls direct messages guild 0.
        path = ["@me" if self.guild == "0" else self.guild, self.id, message.id or ""]
        message.meta |= filled(
            topic=in_thread and self.name,
            parent_channel=self.parent,
            channel_id=self.id,
            permalink=all(path) and "https://discord.com/channels/" + "/".join(path),
        )
        return message


class Embed(NamedTuple):
    """A box under a message. `url` is what its title links to."""

    url: str
    title: str
    description: str
    fields: list[tuple[str, str]]


def with_embeds(content: str, embeds: Iterable[Embed], *, bot: bool) -> str:
    """Bots say what they have to say in embeds. The preview of a link is not anybody's words."""
    lines, words = [content], set(re.findall(r"https?://[^\s<>()]+", content))
    for embed in embeds if bot or not content else ():
        if embed.url not in words:
            lines += embed.title, embed.description, *(f"{a}: {b}" for a, b in embed.fields)
    return paragraphs(*lines)
