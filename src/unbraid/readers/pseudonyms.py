"""Replace people's names and ids with `anon1`, `anon2`, ... wherever a message has them."""

import datetime as dt
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from unbraid.chat.message import Message
from unbraid.readers.channels import ChannelNames
from unbraid.readers.names import Names
from unbraid.readers.parsing import sorting
from unbraid.readers.parsing.json_values import as_record, as_text

#: For a person who is named and never takes part.
SOMEONE = "someone"

_HOST = re.compile(
    r" ?[\[(<][^\s@]{0,99}@\S{0,255}?[\])>](?!\S)|(?<!\S)[^\s!]{1,50}![^\s@]{1,50}@\S+"
)
_PHONE = re.compile(r"(?<!\w)\+\d[\d\s().\u2011-]{6,18}\d")
_KEPT_TEXT = ("unresolved_reply_to", "refers_to", "subtype", "media_type", "subreddit")
# A larger number may be somebody's id or telephone.
_SMALL = 10_000


class Pseudonyms:
    """Numbers people in the order in which they first appear, so a longer export only adds."""

    def __init__(self) -> None:
        self._by_id: dict[str, str] = {}
        self._names = Names()

    @classmethod
    def of(cls, messages: Iterable[Message], aliases: Mapping[str, set[str]]) -> "Pseudonyms":
        """Learn everybody beforehand. `aliases` is read after the last message."""
        first: dict[str, tuple[float, int]] = {}
        names: dict[str, dict[str, None]] = {}
        channel, clock = None, -math.inf
        for position, message in enumerate(messages):
            if message.channel != channel:
                channel, clock = message.channel, -math.inf
            if isinstance(message.time, dt.datetime):
                clock = max(clock, sorting.seconds(message))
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
        return pseudonyms

    def hidden(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield copies with no names. Of `meta`, only what cannot hold one is kept."""
        channels, old, new = ChannelNames(), None, None
        for message in messages:
            # In a live log, this is the first sight of them.
            for person, name in _people(message):
                self._meet(person, name)
            if message.channel != old:
                old = message.channel
                new = channels.unique(self._names.replace(old or "", SOMEONE, notice=True), old)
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
        return replace(
            message,
            speaker=pseudonym,
            speaker_id=pseudonym,
            text=_PHONE.sub(SOMEONE, text) if notice else text,
            channel=channel,
            meta=self._meta(message.meta, local.values()),
        )

    def _meet(self, person: str, name: str) -> None:
        if person not in self._by_id:
            self._by_id[person] = f"anon{len(self._by_id) + 1}"
            # A short number in a text is hardly ever somebody's id.
            if not person.isdigit() or len(person) > 5:
                self._names.add(person, self._by_id[person], parts=False)
        self._names.add(name, self._by_id[person])

    def _meta(self, meta: Mapping[str, Any], mentioned: Iterable[str]) -> dict[str, Any]:
        kept = {
            name: value
            for name, value in meta.items()
            if name in _KEPT_TEXT or (isinstance(value, int | float) and abs(value) < _SMALL)
        }
        if nick := as_text(meta.get("new_nick")):
            kept["new_nick"] = self._by_id.get(nick, SOMEONE)
        if mentions := {pseudonym: pseudonym for pseudonym in mentioned}:
            kept["mentions"] = mentions
        return kept


def _mentions(message: Message) -> dict[str, str]:
    return {id: as_text(name) for id, name in as_record(message.meta.get("mentions")).items()}


def _people(message: Message) -> list[tuple[str, str]]:
    """Return (id, name) of everybody whom the record itself identifies."""
    nick = as_text(message.meta.get("new_nick"))
    people = [(message.speaker_id or message.speaker, message.speaker), (nick, nick)]
    return [pair for pair in (*people, *_mentions(message).items()) if pair[0]]
