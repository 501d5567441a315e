"""DiscordChatExporter's HTML. Its dates are in any locale, so the time comes from the id."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.discord.channel import DiscordChannel, Embed, part_of, with_embeds
from unbraid.readers.parsing import content, markup
from unbraid.readers.parsing.markup import Element
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

# An id's bits above the lowest 22 count milliseconds from here.
_FIRST_ID = dt.datetime(2015, 1, 1, tzinfo=dt.UTC)
# Until 2022 a run of messages had its author, and what it answers, above them in their group.
_MARK = r"(?:data-message-id=|chatlog__message-group)"
_ID = re.compile(r"(?<!\d)\d{15,20}(?!\d)")


def _recognises(sample: Sample) -> bool:
    return sample.is_html and "chatlog__message" in sample.text


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    page = _Page(files[0], reading)
    for file in files:
        yield from reading.convert(file, markup.elements(file, reading, _MARK), page.message)


class _Page:
    """Remembers the channel, and the author, whom a run of messages names only once."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._channel = DiscordChannel(file.stem, "", "")
        self._author: tuple[str, str | None, bool] | None = None
        self._ids: dict[str, str] = {}
        self._mentions: dict[str, str] = {}
        self._group: dict[str, list[Element]] = {}

    def message(self, element: Element) -> Message | None:
        found = markup.by_class(element)
        if element.tag == "html":
            self._channel = self._described(found)
            return None
        if (own := element.get("data-message-id")) is None:
            self._group = found
            if found["chatlog__content"]:
                raise RecordError("the messages have no ids; export them again, or as JSON")
            return None
        while self._group:
            name, above = self._group.popitem()
            found[name] += above
        notice = found["chatlog__system-notification-content"]
        authors = found["chatlog__author"] + found["chatlog__author-name"]
        for author in authors or found["chatlog__system-notification-author"]:
            name, user = markup.plain(author), author.get("data-user-id")
            bot = any(found[f"chatlog__{tag}"] for tag in ("author-tag", "bot-label", "bot-tag"))
            self._author = name, self._reading.persona(user, name) if bot and user else user, bot
            self._ids[author.get("title", name)] = user or name
            self._reading.add_aliases(user or name, author.get("title", ""))
        if self._author is None or not (own.isascii() and own.isdecimal() and len(own) < 21):
            raise RecordError("the message has no author or no id; export it again, or as JSON")
        name, user, bot = self._author
        self._mentions = {}
        link = [*found["chatlog__reply-link"], *found["chatlog__reference-link"]]
        parent = re.search(r"'(\d+)'", link[0].get("onclick", "")) if link else None
        text = self._notice(notice[0]) if notice else self._said(found, bot)
        if not link and (askers := found["chatlog__reply-author"]):
            text = f"{self._mention(askers[0])} {text}".rstrip()  # The answer to a command.
        files = (a.xpath(".//@href[not(starts-with(., '#'))] | .//@src") for a in _files(found))
        message = Message(
            name,
            text,
            id=own,
            speaker_id=user,
            time=_FIRST_ID + dt.timedelta(milliseconds=int(own) >> 22),
            kind="system" if notice else "message",
            reply_to=parent[1] if parent else None,
            meta=content.filled(
                attachments=[str(urls[0]) for urls in files if urls],
                stickers=[sticker.get("title", "") for sticker in found["chatlog__sticker"]],
                mentions=self._mentions,
                reactions=content.reactions(
                    ("".join(reaction.xpath(".//@alt")), markup.plain(reaction))
                    for reaction in found["chatlog__reaction"]
                ),
                edited=bool(found["chatlog__edited-timestamp"]),
                bot=bot,
            ),
        )
        return self._channel.place(message, self._file, self._reading)

    def _described(self, found: dict[str, list[Element]]) -> DiscordChannel:
        """The page says `category / channel / thread`. Ids are in its name and its icon's."""
        entries = found["preamble__entry"]
        named = entries[1:2] or found["info__channel-name"]
        path = markup.plain(named[0]).split(" / ") if named else [self._file.stem]
        icons = "".join(icon.get("src", "") for icon in found["preamble__guild-icon"])
        guild = re.search(r"/icons/(\d+)/", icons)
        direct = entries and markup.plain(entries[0]) == "Direct Messages"
        return DiscordChannel(
            path[-1],
            "".join(_ID.findall(self._file.stem)[-1:]),
            "0" if direct else guild[1] if guild else "",
            path[-2] if len(path) > 2 else None,
        )

    def _notice(self, element: Element) -> str:
        text = markup.plain(element)
        return text[:1].upper() + text[1:]

    def _said(self, found: dict[str, list[Element]], bot: bool) -> str:
        typed = self._text(found["chatlog__content"] + found["chatlog__forwarded-content"])
        embeds = []
        for box in map(markup.by_class, found["chatlog__embed"]):
            names, values = box["chatlog__embed-field-name"], box["chatlog__embed-field-value"]
            links = box["chatlog__embed-title-link"]
            embed = Embed(
                links[0].get("href", "") if links else "",
                self._text(links or box["chatlog__embed-title"]),
                self._text(box["chatlog__embed-description"]),
                [(self._text([a]), self._text([b])) for a, b in zip(names, values, strict=False)],
            )
            embeds.append(embed)
        return with_embeds(typed, embeds, bot=bot)

    def _text(self, elements: list[Element]) -> str:
        texts = (markup.text_of(each, self._special, keep_lines=True) for each in elements)
        return content.paragraphs(*texts)

    def _special(self, element: Element) -> str | None:
        # Older pages have the same classes without their prefixes.
        names = " ".join(markup.classes(element))
        if element.tag == "img" and "emoji" in names:
            name = element.get("alt", "")
            return f":{name}:" if re.fullmatch(r"\w+", name, re.ASCII) else name
        if "pre--multiline" in names:
            language = names.partition("language-")[2]
            return f"```{language}\n{''.join(element.itertext())}\n```"
        if "mention" in names and element.get("title"):
            return self._mention(element)
        if "markdown-quote-content" in names:
            return content.quoted(self._text([element])) + "\n"
        if "markdown-spoiler" in names:
            return f"||{self._text([element])}||"
        if element.tag == "a" and (label := markup.plain(element)) != element.get("href", label):
            return f"[{label}]({element.get('href')})"
        if element.tag in ("h1", "h2", "h3"):
            return f"{'#' * int(element.tag[1])} {self._text([element])}\n"
        return "" if "chatlog__edited-timestamp" in names else None

    def _mention(self, element: Element) -> str:
        """The page gives a handle, and an id only where that person has spoken."""
        name, handle = markup.plain(element).removeprefix("@"), element.get("title", "")
        self._reading.add_aliases(self._ids.get(handle, handle), name, handle)
        if handle in self._ids:
            self._mentions[self._ids[handle]] = name
        return f"@{name}"


def _files(found: dict[str, list[Element]]) -> list[Element]:
    """The exporter leaves out the text of a message that is only the link to a picture."""
    pictures = ("image", "video", "gifv") if not found["chatlog__content"] else ()
    shown = (each for kind in pictures for each in found[f"chatlog__embed-generic-{kind}"])
    return [*found["chatlog__attachment"], *found["chatlog__forwarded-attachment"], *shown]


HTML = Format(
    recognises=_recognises, read=_read, part_of=part_of, order="reversible", platform="discord"
)
