"""What can be said about each message from its text and its channel's past.

Training and run time both get their inputs here. Changing a cue changes what every saved model
sees, so it needs a new format version.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log, log1p
from typing import NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.mentions import NOBODY, Face, Mentions, Roster
from unbraid.threader.table import Table

N_MESSAGE_CUES = 43
#: The first cues come from the channel's past, and the rest from the text.
N_HISTORY_CUES = 17
N_NAMED = 3
N_WORDS = 24

_STEM = 6
_MOST_SPEAKERS = 4_000

_OPENERS = [
    frozenset(words.split())
    for words in (
        "hi hello hey hiya howdy greetings morning good yo hola",
        "yes yeah yep yup ya no nope nah sure right true exactly",
        "ok okay k ah oh ahh hmm hm well cool nice great lol haha heh",
        "and but or so also then because though like i.e unless",
        "how what why where which who when whats what's",
        "is are do does did can could has have will would should",
        "it it's its that that's thats this they those there",
    )
]
_ANYWHERE = [
    frozenset(words.split())
    for words in (
        "thanks thank thx ty thanx cheers tnx",
        "np welcome yw luck",
        "anyone anybody someone somebody guys everyone any1 folks",
        "you your u you're ur you'll you've",
        "i my i'm im me i've",
    )
]
_QUESTION = re.compile("[?？؟]")
_CODE = re.compile(r"[`$=]|\w/\w| --?\w")


class Described(NamedTuple):
    """Each spoken message's row, its text with and without names, and its outright addressee."""

    table: Table
    texts: list[str]
    bodies: list[str]
    addressees: list[Face | None]


@dataclass
class Describer:
    """Reads one channel in order. Its state is bounded, and holds only what JSON can.

    Attributes:
        spoken: How many messages it has described. System lines are not counted.
        habits: Running means of the channel's log gap, use of names, and self-follow-ups.
        speakers: By person: position and clock of their latest message, their number of
            messages, their use of names, how often they follow a command, and whether they have
            joined or left since.
    """

    roster: Roster = field(default_factory=Roster)
    spoken: int = 0
    clock: Clock = field(default_factory=Clock)
    last_person: int = NOBODY
    last_was_command: bool = False
    habits: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    speakers: dict[str, list[float]] = field(default_factory=dict)

    def describe(self, messages: Iterable[Message]) -> Described:
        """Describe the next messages of the channel."""
        texts, addressees = [], []
        people, clocks, cues, words, weights, bodies = [], [], [], [], [], []
        for message in messages:
            person = self.roster.meet(message)
            if message.kind == "system":
                self._speaker(person)[5] = 1.0
                continue
            mentions = self.roster.hear(message.text, person)
            named = [*mentions.named, *[NOBODY] * N_NAMED][:N_NAMED]
            people.append([person, mentions.addressed, self.spoken, *named])
            addressees.append(self.roster.face(mentions.addressed) if mentions.marked else None)
            cues.append(self._history_cues(message, person, mentions) + _text_cues(mentions))
            clocks.append(self.clock.elapsed if message.time is not None else np.nan)
            codes, rarities = self._rare_words(mentions.words)
            words.append(codes)
            weights.append(rarities)
            texts.append(message.text)
            bodies.append(mentions.body)
        numbers = np.array(people, np.int64).reshape(-1, 3 + N_NAMED)
        table: Table = {
            "person": numbers[:, 0],
            "addressed": numbers[:, 1],
            "position": numbers[:, 2],
            "named": numbers[:, 3:],
            "clock": np.array(clocks, np.float64),
            "cues": np.array(cues, np.float32).reshape(-1, N_MESSAGE_CUES),
            "words": np.array(words, np.uint32).reshape(-1, N_WORDS),
            "rarity": np.array(weights, np.float32).reshape(-1, N_WORDS),
        }
        return Described(table, texts, bodies, addressees)

    def _speaker(self, person: int) -> list[float]:
        record = self.speakers.pop(str(person), None) or [0.0] * 6
        self.speakers[str(person)] = record
        if len(self.speakers) > _MOST_SPEAKERS:
            del self.speakers[next(iter(self.speakers))]
        return record

    def _history_cues(self, message: Message, person: int, mentions: Mentions) -> list[float]:
        timed = message.time is not None
        before, now = self.clock.elapsed, self.clock.advance(message.time)
        gap = log1p(now - before)
        record = self._speaker(person)
        last_position, last_clock, count, naming, obedience, moved = record
        pace, channel_naming, bursts = self.habits
        names, follows_self = bool(mentions.named), person == self.last_person
        cues = [
            timed,
            gap / 5,
            timed * (gap - pace) / 3,
            timed * pace / 4,
            channel_naming * 2,
            bursts * 2,
            log1p(min(self.spoken, 30)) / 3,
            count == 0,
            log1p(min(count, 100)) / 3,
            log(min(self.spoken - last_position, 1_000)) / 4 if count else 0.0,
            log1p(now - last_clock) / 7 if count and timed else 0.0,
            naming,
            obedience,
            moved,
            follows_self,
            bool(message.meta.get("action")),
            message.speaker.lower().endswith("bot"),
        ]
        rate = max(1 / (self.spoken + 1), 0.02)
        self.habits = [
            pace + (gap - pace) * max(1 / max(self.spoken, 1), 0.02),
            channel_naming + (names - channel_naming) * rate,
            bursts + (follows_self - bursts) * rate,
        ]
        rate = max(1 / (count + 2), 0.15)
        naming += (names - naming) * rate
        obedience += (self.last_was_command - obedience) * rate
        record[:] = self.spoken, now, count + 1, naming, obedience, 0.0
        self.spoken += 1
        self.last_person, self.last_was_command = person, message.text[:1] == "!"
        return cues

    def _rare_words(self, words: list[str]) -> tuple[list[int], list[float]]:
        """Return hashes of the rarest words' stems, and their idf in the channel so far."""
        counts, total = self.roster.word_counts, self.roster.heard + 20
        stems = {word[:_STEM].rstrip("s") or word: counts.get(word, 0) for word in words}
        rarest = sorted(stems, key=stems.__getitem__)[:N_WORDS]
        padding = [0] * (N_WORDS - len(rarest))
        codes = [zlib.crc32(stem.encode()) for stem in rarest]
        rarities = [min(max(log(total / (stems[stem] + 1)) - 1, 0.0), 5.0) / 5 for stem in rarest]
        return codes + padding, [*rarities, *padding]


def _text_cues(mentions: Mentions) -> list[float]:
    body, words = mentions.body[:2_000], mentions.words
    first = words[0] if words else ""
    return [
        mentions.addressed != NOBODY,
        mentions.marked,
        min(len(mentions.named), 3) / 2,
        mentions.stranger,
        log1p(min(len(words), 80)) / 3,
        len(words) <= 1,
        _QUESTION.search(body) is not None,
        body.endswith(("?", "？", "؟")),
        body.endswith(("..", ",", "…", ":")),
        body[:1].isupper(),
        body[:1] == "!",
        "://" in body or "www." in body,
        _CODE.search(body) is not None,
        len(words) < 4 and ("*" in body or body.startswith("s/")),
        *[first in group for group in _OPENERS],
        *[not group.isdisjoint(words) for group in _ANYWHERE],
    ]
