"""Pseudonyms for a live log, in which somebody may be named before they have spoken."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Protocol

from unbraid.chat.mentions import RAW_TAG
from unbraid.chat.message import Message
from unbraid.chat.words import UNSPACED
from unbraid.readers.names import COMMON_WORDS
from unbraid.readers.pseudonyms import SOMEONE, Pseudonyms

_PSEUDONYM = re.compile(rf"anon\d+|{SOMEONE}")
# Tags that say where the name ends: those of Zulip, Markdown, Teams and WhatsApp.
_ENCLOSED = re.compile(
    r"@_?\*\*([^*|\n]{1,100})[|\d]*\*\*|@\[(.{1,100}?)\]"
    r"|<at\b[^>]{0,100}>(.{1,100}?)</at>|@\u2068(.{1,100}?)\u2069"
)
# What else can only be a name: IRC's `ana: `, and a tag that is glued on or opens with a symbol.
_UNKNOWN = re.compile(
    r"\A[^\s\d:@<][^\s:@<]{0,40}(?=: )"
    rf"|(?<=[{UNSPACED}\uac00-\ud7af]@)\w[\w-]*|(?<=(?<![^\s(])@)[^\w\s]\S{{0,100}}\w"
)
_LABELS = COMMON_WORDS | set(
    "btw edit error example fyi note ps question re tip update warning".split()  # noqa: SIM905
)


class Register(Protocol):
    """Keeps who has been seen, as a `LiveThreader` does. Its `speakers` keep their own names."""

    @property
    def speakers(self) -> Mapping[str, Collection[str]]: ...

    def people(self) -> list[tuple[str, str]]: ...

    def remember(self, person: str, name: str) -> None: ...

    def rename(self, pseudonym: Callable[[str, str], str]) -> None: ...


class LivePseudonyms(Pseudonyms):
    """Meeting the same people in the same order gives them the same numbers after a restart."""

    def __init__(self, register: Register | None) -> None:
        super().__init__()
        earlier, speakers = (register.people(), register.speakers) if register else ([], {})
        self._register, self._met = register, set(earlier)
        own = [(who, name) for who, names in speakers.items() for name in names]
        self._kept = {name.lower() for name in chain.from_iterable(own)}
        for name in chain.from_iterable(own):
            self._names.add(name, name, parts=False)
        for person, name in (*earlier, *own):
            self._meet(person, name)
        self._by_id |= {who: who for who in speakers}
        if register:
            # State that was begun with no pseudonyms would answer with real names.
            register.rename(self._pseudonym)

    def hidden(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in super().hidden(map(self._with_plain_tags, messages)):
            yield replace(message, text=_UNKNOWN.sub(self._stranger, message.text))

    def _with_plain_tags(self, message: Message) -> Message:
        """A raw tag has its owner's id, so they get the pseudonym that they will speak under."""

        def by_id(tag: re.Match[str]) -> str:
            self._meet(tag[1], tag[0][:-1].partition("|")[2])
            return f"<@{tag[1]}>"

        def by_name(tag: re.Match[str]) -> str:
            name = tag[tag.lastindex or 0].lstrip("@")
            is_known = name.lower() in self._kept or any(name == met for _, met in self._met)
            return f"@{name if is_known else SOMEONE}"

        if message.speaker_id:
            self._meet(message.speaker_id, message.speaker)
        return replace(message, text=_ENCLOSED.sub(by_name, RAW_TAG.sub(by_id, message.text)))

    def _stranger(self, found: re.Match[str]) -> str:
        name = found[0].lower()
        is_harmless = _PSEUDONYM.match(name) or name in self._kept or name in _LABELS
        return found[0] if is_harmless else SOMEONE

    def _pseudonym(self, person: str, name: str) -> str:
        if not person or _PSEUDONYM.fullmatch(person):
            return person
        self._meet(person, name)
        return self._by_id[person]

    def _meet(self, person: str, name: str) -> None:
        if (person, name) not in self._met and self._register:
            self._register.remember(person, name)
        self._met.add((person, name))
        super()._meet(person, name)
