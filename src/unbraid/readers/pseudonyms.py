"""Replace people's names and ids with `anon1`, `anon2`, ... wherever a message has them."""

import datetime as dt
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from unbraid.chat.corrections.words import Words
from unbraid.chat.message import Message
from unbraid.chat.words import UNSPACED
from unbraid.readers.names import COMMON_WORDS, Names
from unbraid.readers.parsing import sorting
from unbraid.readers.parsing.content import reactions
from unbraid.readers.parsing.json_values import as_list, as_record, as_text
from unbraid.readers.unique import UniqueNames

#: For a person who is named and never takes part.
SOMEONE = "someone"

_HOST = re.compile(
    r" ?[\[(<][^\s@]{0,99}@\S{0,255}?[\])>](?!\S)|(?<!\S)[^\s@]{1,100}@\S+|(?<= host to )\S+"
)
_LETTER = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_EMAIL = re.compile(
    rf"{_LETTER}(?:{_LETTER}|[.+%'-]){{0,63}}+@(?:(?:{_LETTER}|-){{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}"
)
# Seven digits or more, with the marks that people group them by.
_NUMBER = re.compile(
    r"(?<![A-Za-z\d+])(?<!\d:)(?:\(?[+＋]\(?|\(|0\d{2,5} ?/ ?)?"
    r"\d(?:[ \xa0().\-\u2010-\u2015]{0,3}\d){6,60}(?<=\d\d)(?!:?\d)"
)
_NO_PHONE = re.compile(
    # Dates, a span of years, a decimal, an IP address, millions, a list of digits, a short id.
    r"\(?(?:(?:\d{4}[-.]\d\d?[-.]\d\d?|\d\d?[-.]\d\d?[-.]\d{4})(?: \d\d?)?|20\d\d[01]\d[0-3]\d"
    r"|(?:19|20)\d\d\D{1,3}(?:19|20)\d\d|(?!0\d)\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}"
    r"|[1-9]\d?[ \xa0.]\d00[ \xa0.]000|(?:\d )+\d+|[1-9]\d{6})"
)
_KEPT_TEXT = ("subtype", "media_type", "subreddit")
_KEPT_IDS = ("unresolved_reply_to", "refers_to", "thread_label")
# Words with a capital that open a notice, in English and some other languages.
_OPENERS = COMMON_WORDS | frozenset(
    """chanserv connected connecting connection disappearing disconnected learn leaving messages
    mode netsplit nickserv no only ping remote tap topic waiting welcome whatsapp
    appuyez as dein deine du les los nachrichten tippe toca toque você vous""".split()  # noqa: SIM905
)
_WORDS = re.compile(r"[^\W\d_][\w'’-]*")
# A larger number may be somebody's id or telephone.
_SMALL = 10_000


class Pseudonyms:
    """Numbers people in the order in which they first appear, so a longer export only adds."""

    def __init__(self) -> None:
        self._by_id: dict[str, str] = {}
        self._names, self._labels = Names(), UniqueNames()

    @classmethod
    def of(cls, messages: Iterable[Message], aliases: Mapping[str, set[str]]) -> "Pseudonyms":
        """Learn everybody beforehand. `aliases` is read after the last message."""
        first: dict[str, tuple[float, int]] = {}
        names: dict[str, dict[str, None]] = {}
        bystanders: dict[str, None] = {}
        channel, clock = None, -math.inf
        for position, message in enumerate(messages):
            if message.channel != channel:
                channel, clock = message.channel, -math.inf
            if isinstance(message.time, dt.datetime):
                clock = max(clock, sorting.seconds(message))
            if _is_unsigned(message):
                named = (message.text[start:end] for start, end in _likely_names(message.text))
                bystanders.update(dict.fromkeys(name for name in named if " " in name))
            for person, name in _people(message):
                names.setdefault(person, {})[name] = None
                first[person] = min(first.get(person, (math.inf, 0)), (clock, position))
        pseudonyms = cls()
        for person in sorted(first, key=first.__getitem__):
            for name in names[person]:
                pseudonyms._meet(person, name)
        for person, others in aliases.items():
            for name in sorted(others):
                pseudonyms._names.add(name, pseudonyms._by_id.get(person, SOMEONE))
        for name in bystanders:
            pseudonyms._names.add(name, SOMEONE, parts=False)
        return pseudonyms

    def hidden(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield copies with no names. Of `meta`, only what cannot hold one is kept."""
        channels, old, new = UniqueNames(), None, None
        for message in messages:
            # In a live log, this is the first sight of them.
            for person, name in _people(message):
                self._meet(person, name)
            if message.channel != old:
                old = message.channel
                name = self._names.replace(old or "", SOMEONE, notice=True)
                new = channels.unique(name if name.isdigit() else _without_contacts(name), old)
            yield self._hide(message, new)

    def _hide(self, message: Message, channel: str | None) -> Message:
        text, notice = message.text, message.kind == "system"
        if notice:
            text = _HOST.sub("", text)
        person = message.speaker_id or message.speaker
        pseudonym = self._by_id.get(person, SOMEONE) if person else ""
        mentions = _mentions(message)
        local = {name: self._by_id.get(id, SOMEONE) for id, name in mentions.items()}
        text = self._names.replace(text, SOMEONE, notice=notice, preferred=local)
        if _is_unsigned(message):
            text = _without(text, _likely_names(text))
        return replace(
            message,
            speaker=pseudonym,
            speaker_id=pseudonym,
            text=_without_contacts(text),
            channel=channel,
            as_read=Words.of(message.speaker, message.text).hashes,
            id=self._label(message.id),
            reply_to=self._label(message.reply_to),
            thread=self._label(message.thread),
            meta=self._meta(message.meta, local.values()),
        )

    def _label(self, label: str | None) -> str | None:
        """An id or a topic may be made from a name. Those that differed still differ."""
        if label is None or label.replace(".", "").isdigit():
            return label
        hidden = self._names.replace(label, SOMEONE, notice=False)
        return label if hidden == label else self._labels.unique(hidden, label)

    def _meet(self, person: str, name: str) -> None:
        if person not in self._by_id:
            self._by_id[person] = f"anon{len(self._by_id) + 1}"
            # A short number in a text is hardly ever somebody's id.
            if not person.isdigit() or len(person) > 5:
                self._names.add(person, self._by_id[person], parts=False)
        self._names.add(name, self._by_id[person])

    def _meta(self, meta: Mapping[str, Any], mentioned: Iterable[str]) -> dict[str, Any]:
        kept = {
            self._label(name) or "": value
            for name, value in meta.items()
            if name in _KEPT_TEXT or (isinstance(value, int | float) and abs(value) < _SMALL)
        }
        for name in (*_KEPT_IDS, "topic"):
            if label := as_text(meta.get(name)):
                kept[name] = self._label(label)
        if "topic" in kept and not kept["topic"].isdigit():
            kept["topic"] = _without_contacts(kept["topic"])
        if re.match(r"\d{4}-", as_text(meta.get("edited"))):
            kept["edited"] = True
        if files := as_list(meta.get("attachments")):
            kept["attachments"] = ["file"] * len(files)
        given = as_record(meta.get("reactions")).items()
        if counts := reactions((self._label(emoji), count) for emoji, count in given):
            kept["reactions"] = counts
        if nick := as_text(meta.get("new_nick")):
            kept["new_nick"] = self._by_id.get(nick, SOMEONE)
        if mentions := {pseudonym: pseudonym for pseudonym in mentioned}:
            kept["mentions"] = mentions
        return kept


def _without_contacts(text: str) -> str:
    """Replace e-mail addresses and telephone numbers, with most others of eight digits or more."""
    text = _EMAIL.sub(SOMEONE, text) if "@" in text else text
    return _NUMBER.sub(lambda found: found[0] if _NO_PHONE.fullmatch(found[0]) else SOMEONE, text)


def _is_unsigned(message: Message) -> bool:
    """WhatsApp and Telegram's HTML write a notice as a sentence, and do not say whom it names."""
    return message.kind == "system" and not message.speaker


def _likely_names(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of each run of words with capitals, or in a script that has none."""
    run: tuple[int, int] | None = None
    for word in _WORDS.finditer(text):
        if word[0][0].islower() or re.split("['’-]", word[0].lower())[0] in _OPENERS:
            continue
        if run and text[run[1] : word.start()] == " ":
            run = run[0], word.end()
        else:
            yield from [run] if run else []
            run = word.span()
    yield from [run] if run else []


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    edges = [0, *chain.from_iterable(spans), len(text)]
    return SOMEONE.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _mentions(message: Message) -> dict[str, str]:
    return {id: as_text(name) for id, name in as_record(message.meta.get("mentions")).items()}


def _people(message: Message) -> list[tuple[str, str]]:
    """Return (id, name) of everybody whom the record itself identifies."""
    nick = as_text(message.meta.get("new_nick"))
    people = [(message.speaker_id or message.speaker, message.speaker), (nick, nick)]
    return [pair for pair in (*people, *_mentions(message).items()) if pair[0]]
