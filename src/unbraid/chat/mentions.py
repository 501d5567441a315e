"""Find the speakers that a message names, from the names seen so far in its channel.

A name counts as `ana: ...`, as `@ana`, in passing, or as the raw tag `<@U9>` of Slack and Discord.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeVar

from unbraid.chat.message import Message
from unbraid.chat.words import UNSPACED, split_words

NOBODY = 0
#: A speaker's id and display name.
Speaker = tuple[str, str]
#: By speaker id: the names that a person goes by, the display name first.
Names = Mapping[str, Sequence[str]]
#: A platform's own form of a mention. Its group is the speaker's id.
RAW_TAG = re.compile(r"<@[!&]?([^\s<>|]{1,100})(?:\|[^<>]{0,100})?>")

_MOST_NAMES = 4_000
_MOST_WORDS = 30_000
_MOST_CHARACTERS = 4_000
_RECENT = 80
_LONGEST_NAME = 100
_MARKS, _WIDE_MARKS = """,:;!?()"'<>@/""", "，：、。！？"
_TOKEN = re.compile(rf"@?[^\s{_MARKS}{_WIDE_MARKS}]+")
_MARKS_TO_SPACES = bytes.maketrans(_MARKS.encode(), b" " * len(_MARKS))
_SEPARATOR = re.compile(r"\s*[:,;>，：、]+(?!/)\s*")
_EDGE = re.compile(r"(?<=\S)(?!\w)")
_GLUING = re.compile(f"[{UNSPACED}\uac00-\ud7af]")
_DECORATION = re.compile(r"[\W_]+")

T = TypeVar("T")


class Mentions(NamedTuple):
    """Who a message names.

    Attributes:
        addressed: The person it is pointedly for (`ana: ...`, `@ana`, `... ana?`), or NOBODY.
        named: Everyone it names, in order.
        marked: Whether the address is unmistakable: a whole name, with `@` or as `ana:`.
        stranger: Whether it opens by addressing a name that has not been seen.
        body: The text without the names.
        words: The body's words.
        places: The person, start and end of each name that is spelled right, with its `@`. They
            are places in the text as `spell_out_tags` writes it.
    """

    addressed: int
    named: list[int]
    marked: bool
    stranger: bool
    body: str
    words: list[str]
    places: list[tuple[int, int, int]]


@dataclass
class Roster:
    """The latest speakers of one channel. Each person is a number from 1, kept over nick changes.

    Attributes:
        people: Person by speaker id, least recently seen first.
        names: Person by case-folded name, least recently seen first.
        speakers: The latest id and name of each person, by their number as a string.
        aliases: Person by first name, and by nick without its decoration.
        wordlike: Names that were ordinary words here before anyone took them, such as "help".
            They count only where they are marked.
        word_counts: In how many of the latest `heard` messages each word stood.
    """

    people: dict[str, int] = field(default_factory=dict)
    names: dict[str, int] = field(default_factory=dict)
    speakers: dict[str, Speaker] = field(default_factory=dict)
    aliases: dict[str, int] = field(default_factory=dict)
    wordlike: dict[str, int] = field(default_factory=dict)
    word_counts: dict[str, int] = field(default_factory=dict)
    heard: int = 0
    count: int = 0

    def meet(self, message: Message) -> int:
        """Note the message's speaker, and return that person."""
        identity = message.speaker_id or message.speaker
        person = self.people.get(identity)
        if person is None:
            person = self.count = self.count + 1
        self._learn(identity, message.speaker, person)
        if isinstance(nick := message.meta.get("new_nick"), str):
            self._learn(nick, nick, person)
        return person

    def introduce(self, speaker_id: str, names: Sequence[str]) -> None:
        """Meet somebody who has not spoken, by a display name and then any others."""
        # Only the display name has an alias: "the" may open "the bot", but stands for nobody.
        aliases = {_spellings(name)[1]: NOBODY for name in names[1:]} | self.aliases
        for name in names[1:]:
            self.meet(Message(name, "", speaker_id=speaker_id))
        self.aliases = aliases
        self.meet(Message(names[0], "", speaker_id=speaker_id))

    def speaker(self, person: int) -> Speaker | None:
        """Return a person's latest id and display name."""
        return self.speakers.get(str(person))

    def display_name(self, speaker_id: str) -> str:
        """Return the name that goes with an id. For somebody unknown, that is the id."""
        known = self.speaker(self.people.get(speaker_id, NOBODY))
        return known[1] if known else speaker_id

    def addressee(self, mentions: Mentions) -> Speaker | None:
        """Return the speaker whom a text addresses outright."""
        return self.speaker(mentions.addressed) if mentions.marked else None

    def read(self, message: Message) -> tuple[int, Speaker | None]:
        """Take in a message, and return its person (NOBODY for a system line) and `addressee`."""
        person = self.meet(message)
        if message.kind == "system":
            return NOBODY, None
        return person, self.addressee(self.hear(message.text, person))

    def _learn(self, identity: str, name: str, person: int) -> None:
        _touch(self.people, identity, person)
        _touch(self.speakers, str(person), (identity, name))
        name, alias = (_cached_spellings if len(name) < _LONGEST_NAME else _spellings)(name)
        if not name:
            return
        if name not in self.names:
            for spelling in (name, alias):
                if self.word_counts.get(spelling, 0) >= 3 and spelling not in self.aliases:
                    _touch(self.wordlike, spelling, person)
        _touch(self.names, name, person)
        if len(alias) > 2 or (alias and " " in name):
            _touch(self.aliases, alias, person)

    def hear(self, text: str, speaker: int) -> Mentions:
        """Return the people other than `speaker` that `text` names, and count its words."""
        mentions = self.find(text, speaker)
        counts = self.word_counts
        for word in dict.fromkeys(mentions.words[1:] if mentions.stranger else mentions.words):
            counts[word] = counts.get(word, 0) + 1
        self.heard += 1
        if len(counts) > _MOST_WORDS:
            self.word_counts = {word: count // 2 for word, count in counts.items() if count > 1}
            self.heard //= 2
        return mentions

    def find(self, text: str, speaker: int) -> Mentions:
        """Return what `hear` does, and count nothing."""
        text, tags = self.spell_out_tags(text)
        lower = lowered(text[:_MOST_CHARACTERS])
        spans: list[tuple[int, int]] = []
        named: list[int] = []
        places: list[tuple[int, int, int]] = []
        addressed, marked, stranger, done = NOBODY, False, False, 0
        for index, token in enumerate(self._tokens(lower)):
            word = token[0].rstrip(".")
            known = word in self.names or word in self.aliases
            if not (known or index == 0 or word[:1] == "@") or token.start() < done:
                continue
            start, at = token.start(), word[:1] == "@"
            person, end, whole = NOBODY, start + len(word), False
            if known or at:
                person, end, whole = self._match(lower, start + at, word[at:])
            if at and (longer := tags.get(start) or self._longest(lower, start + 1, end)):
                (person, end), whole = longer, True
            separator = _SEPARATOR.match(lower, end)
            opens = index == 0 and lower[:1] != "!"
            pointed = at or (opens and separator is not None)
            is_guess = not person
            if is_guess and (pointed or (opens and end >= len(lower) - 1)):
                person = self._by_prefix(word[at:])
                stranger |= not person and opens and (at or lower[end : end + 2] == ": ")
            if person in (NOBODY, speaker):
                continue
            if not pointed and (word in self.wordlike or len(word) < 2):
                continue
            done = separator.end() if separator and (opens or at) else end
            spans.append((start, done))
            named.append(person)
            if not is_guess or self.aliases.get(_DECORATION.sub("", word)) == person:
                places.append((person, start, end))
            closes = not lower[end:].strip(" .?!:)")
            if not addressed and (pointed or opens or closes):
                addressed, marked = person, pointed and whole
        if not named and _glues_names(lower):
            named, spans = self._inside_words(lower, speaker)
            addressed = named[0] if named and spans[0][0] <= 1 else NOBODY
            stranger &= not named
            places = [(named[0], *spans[0])] if named else []
        body = _cut(text, spans)
        return Mentions(addressed, named, marked, stranger, body, split_words(body), places)

    def spell_out_tags(self, text: str) -> tuple[str, dict[int, tuple[int, int]]]:
        """Write each raw tag as `@name`, which is what a model has learnt to read.

        Two people may share a name, so also return each known tag's person and end, by its start.
        """
        if "<@" not in text:
            return text, {}
        spelled, *rest = RAW_TAG.split(text)
        tags = {}
        for speaker_id, after in zip(rest[::2], rest[1::2], strict=True):
            tag = f"@{self.display_name(speaker_id)}"
            if person := self.people.get(speaker_id):
                tags[len(spelled)] = person, len(spelled) + len(tag)
            spelled += tag + after
        return spelled, tags

    def _tokens(self, lower: str) -> Iterable[re.Match[str]]:
        """Return the text's tokens, or only the first if no other can be a name."""
        if "@" not in lower:
            later = _bare_tokens(lower)[1:]
            if self.names.keys().isdisjoint(later) and self.aliases.keys().isdisjoint(later):
                return [first] if (first := _TOKEN.search(lower)) else []
        return _TOKEN.finditer(lower)

    def _match(self, lower: str, start: int, word: str) -> tuple[int, int, bool]:
        """Return the person named at `start`, where the name ends, and whether it is whole."""
        if word in self.aliases and lower.startswith(" ", start + len(word)):
            for length in (4, 3, 2):
                name = " ".join(lower[start : start + 80].split(" ")[:length])
                name = name if name in self.names else name.rstrip(".,:;!?")
                if " " in name and name in self.names:
                    return self.names[name], start + len(name), True
        if word in self.names:
            return self.names[word], start + len(word), True
        return self.aliases.get(word, NOBODY), start + len(word), False

    def _longest(self, lower: str, start: int, beyond: int) -> tuple[int, int] | None:
        """Return the person and end of the longest name at `start` that ends past `beyond`.

        After an `@`, a platform writes the display name in full, whatever marks it has in it.
        """
        ends = [edge.start() for edge in _EDGE.finditer(lower, beyond + 1, start + _LONGEST_NAME)]
        for end in reversed(ends):
            if person := self.names.get(lower[start:end]):
                return person, end
        return None

    def _by_prefix(self, word: str) -> int:
        """Return the latest person whose name `word` shortens or misspells."""
        if len(word) >= 3 and not _glues_names(word):
            recent, start = list(islice(reversed(self.names), _RECENT)), word[:4]
            for name in recent if start in "".join(recent) else ():
                if name.startswith(start):
                    return self.names[name]
        return NOBODY

    def _inside_words(self, lower: str, speaker: int) -> tuple[list[int], list[tuple[int, int]]]:
        """Find names where no space sets them apart."""
        found = [
            (lower.find(name), -len(name), self.names[name])
            for name in islice(reversed(self.names), _RECENT)
            if name in lower and len(name) > 1 and self.names[name] != speaker
        ]
        if not found:
            return [], []
        start, minus_length, person = min(found)
        return [person], [(start - (lower[start - 1 : start] == "@"), start - minus_length)]


def hide_mentions(channel: Iterable[Message]) -> Iterator[Message]:
    """Yield one channel's messages with the speakers' names taken out of their text."""
    roster = Roster()
    for message in channel:
        speaker = roster.meet(message)
        if message.kind == "system":
            yield message
        else:
            yield replace(message, text=roster.hear(message.text, speaker).body)


def _glues_names(text: str) -> bool:
    """Korean has spaces, but none between a name and its particle."""
    return not text.isascii() and _GLUING.search(text) is not None


def _bare_tokens(text: str) -> list[str]:
    """Return the tokens of a text that has no `@`, without their closing dots.

    This is several times quicker than `_TOKEN`, which also tells where they are.
    """
    encoded = text.encode("utf-8", "surrogatepass")
    text = encoded.translate(_MARKS_TO_SPACES).decode("utf-8", "surrogatepass")
    for mark in () if text.isascii() else _WIDE_MARKS:
        text = text.replace(mark, " ")
    return [token.rstrip(".") for token in text.split()] if "." in text else text.split()


def _spellings(name: str) -> tuple[str, str]:
    """Return the name as it is looked up, and its alias."""
    name = lowered(name).strip()
    return name, name.split()[0] if " " in name else _DECORATION.sub("", name).rstrip("0123456789")


_cached_spellings = lru_cache(maxsize=_MOST_NAMES)(_spellings)


def lowered(text: str) -> str:
    """Lower the text and keep its positions: "İ" is the one letter that would grow."""
    return text.replace("İ", "i").lower()


def _touch(table: dict[str, T], name: str, value: T) -> None:
    table.pop(name, None)
    table[name] = value
    if len(table) > _MOST_NAMES:
        del table[next(iter(table))]


def _cut(text: str, spans: list[tuple[int, int]]) -> str:
    if not spans:
        return text.strip()
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = (text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))
    return " ".join(filter(None, pieces))
