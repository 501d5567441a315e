"""Telegram Desktop's `messages.html`, `messages2.html`, ... It has no ids of people or chats."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence

from unbraid.chat.message import Message, Moment
from unbraid.readers.formats.base import Format
from unbraid.readers.formats.telegram.topics import in_topics
from unbraid.readers.parsing import content, markup
from unbraid.readers.parsing.dates import Dates
from unbraid.readers.parsing.markup import Element
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.inputs import File

_MARK = "class=[\"']message[ \"']"
_PAGE = re.compile(r"messages(\d*)")
_TOPIC = re.compile(r" created topic [«\"](.*)[»\"]$")
# The lines between days are numbered -1, -2, ..., and a group's oldest messages from -10^9.
_DAY_LINE = re.compile(r"-\d{1,6}")
_NOT_SAID = frozenset({"from_name", "details", "media_wrap", "reactions", "userpic_wrap"})


def _recognises(sample: Sample) -> bool:
    return sample.is_html and "chat_page" in sample.text and "page_wrap" in sample.text


def _part_of(file: File) -> tuple[str, str] | None:
    page = _PAGE.fullmatch(file.stem)
    return page and (str(file.path.parent), page[1].zfill(9))


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    chat = _Chat(files[0], reading)
    for file in files:
        yield from reading.convert(file, markup.elements(file, reading, _MARK), chat.message)


class _Chat:
    """Remembers the title, and the sender, whom a run of messages names only once."""

    def __init__(self, file: File, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._dates = Dates(file, reading)
        self._title, self._sender, self._run = file.stem, "", ""

    def message(self, element: Element) -> Message | None:
        found, own = markup.by_class(element), element.get("id", "").removeprefix("message")
        if element.tag == "html":
            self._title = "".join(map(markup.plain, found["page_header"])) or self._title
            return None
        if found["service"] and _DAY_LINE.fullmatch(own):
            return None
        message = self._notice(element) if found["service"] else self._said(found)
        message.id = own or None
        if message.speaker == "Deleted Account":
            # They all have this name, so only a run of messages is known to be one person's.
            self._run = self._run if found["joined"] else own
            message.speaker_id = f"deleted:{self._run}"
        message.channel = self._reading.channel(self._title, self._file.path)
        return message

    def _notice(self, element: Element) -> Message:
        topic = _TOPIC.search(text := markup.plain(element))
        return Message("", text, kind="system", meta=content.filled(topic=topic and topic[1]))

    def _said(self, found: dict[str, list[Element]]) -> Message:
        if not found["body"]:
            raise RecordError("not a Telegram message")
        body, origin = found["body"][0], None
        for name in found["from_name"]:
            person = " ".join((name.text or "").split()).partition(" via @")[0]
            if name.getparent() is body:
                self._sender = person
            else:
                origin = person
        links = (a.get("href", "") for reply in found["reply_to"] for a in reply.iter("a"))
        parent = re.search(r"go_to_message(-?\d+)", "".join(links))
        polls = [*found["question"], *found["answer"]]
        return Message(
            self._sender,
            content.paragraphs(
                *map(_poll_line, polls),
                markup.text_of(body, self._special, markdown=False),
            ),
            time=self._time(found["date"][0].get("title", "")) if found["date"] else None,
            reply_to=parent[1] if parent else None,
            meta=content.filled(
                attachments=[] if polls else list(map(_file_name, found["media_wrap"])),
                forwarded_from=origin,
                reactions=content.reactions(map(_reaction, found["reaction"])),
            ),
        )

    def _time(self, title: str) -> Moment | None:
        # The day always comes first, so there is nothing to vote on.
        time = self._dates.read(re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", title))
        if (zone := self._reading.options.timezone) and isinstance(time, dt.datetime):
            # The page has the clock of the day, but the winter's offset all year round.
            local = time.replace(tzinfo=zone)
            if time.tzinfo and local.dst() and time - local == local.dst():
                return local
        return time

    def _special(self, element: Element) -> str | None:
        # A table that is not inside the text holds a bot's buttons.
        is_keyboard = element.tag == "table" and "text" not in markup.classes(element.getparent())
        if is_keyboard or not _NOT_SAID.isdisjoint(markup.classes(element)):
            return ""
        if element.tag != "a":
            return None
        label = markup.plain(element)
        if "ShowMentionName" in element.get("onclick", ""):
            self._reading.add_aliases(label, label)
            return f"@{label.removeprefix('@')}"
        # A handle is a link to t.me.
        return label if re.fullmatch(r"@\w+", label) else None


def _poll_line(element: Element) -> str:
    """An answer has a dash before it, and its votes in a `span` after it."""
    text = markup.text_of(element, lambda each: "" if each.tag == "span" else None, markdown=False)
    return text.removeprefix("- ")


def _file_name(media: Element) -> str:
    titles = map(markup.plain, markup.by_class(media)["title"])
    return str(next(iter([*media.xpath(".//a/@href"), *titles]), "file"))


def _reaction(element: Element) -> tuple[str, object]:
    """A few reactions are shown as faces, and more as a count."""
    found = markup.by_class(element)
    count = "".join(map(markup.plain, found["count"])) or len(found["userpic"]) or 1
    return "".join(map(markup.plain, found["emoji"])), count


HTML = Format(
    recognises=_recognises,
    read=_read,
    part_of=_part_of,
    companions=frozenset({"style.css", "script.js", "export_results.html"}),
    overlaps=True,
    finish=in_topics,
)
