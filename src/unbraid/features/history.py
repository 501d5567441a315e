"""Read a channel in order, and turn each spoken message into a row."""

import re
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from math import log1p
from typing import Any, NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.mentions import NOBODY, Mentions, Roster, Speaker
from unbraid.features.config import FeatureConfig
from unbraid.features.message_cues import (
    HISTORY_CUES,
    TEXT_CUES,
    ChannelHabits,
    Observation,
    SpeakerHabits,
)
from unbraid.features.rare_words import RareWords
from unbraid.features.rows import N_NAMED, NO_CANDIDATE, MessageRows
from unbraid.features.table import Array

_MOST_SPEAKERS = 4_000
_UNNAMED = [NOBODY] * N_NAMED
_PLACEHOLDER = re.compile(r"\[(?:media|photo|image|video|sticker|file|attachment)\]", re.IGNORECASE)


class Described(NamedTuple):
    """For each spoken message: its row, its text with and without names, and whom it addresses."""

    rows: MessageRows
    texts: list[str]
    bodies: list[str]
    addressees: list[Speaker | None]


@dataclass
class ChannelHistory:
    """What a channel's past says about its next message. It stays bounded.

    Attributes:
        speakers: By person, least recently seen first.
        ids: Those of the latest rows, by which a given parent's row is found.
    """

    roster: Roster = field(default_factory=Roster)
    clock: Clock = field(default_factory=Clock)
    habits: ChannelHabits = field(default_factory=ChannelHabits)
    speakers: dict[int, SpeakerHabits] = field(default_factory=dict)
    ids: list[str | None] = field(default_factory=list)

    def describe(self, messages: Iterable[Message], features: FeatureConfig) -> Described:
        """Describe the next messages of the channel, and remember them.

        Each step goes over all the messages before the next begins, which suits the processor.
        """
        roster, rare_words = self.roster, RareWords()
        heard: list[tuple[Message, int, Mentions | None]] = []
        addressees, texts = [], []
        for message in messages:
            person, mentions = roster.meet(message), None
            if message.kind != "system":
                blank = features.blank_placeholders and _PLACEHOLDER.fullmatch(message.text)
                mentions = roster.hear("" if blank else message.text, person)
                addressees.append(roster.addressee(mentions))
                texts.append(roster.spell_out_tags(message.text)[0])
                rare_words.add(mentions.words, roster.word_counts, roster.heard)
            heard.append((message, person, mentions))

        history_cues = [HISTORY_CUES[name] for name in features.history_cues]
        layout, dtype = _row_layout(len(history_cues))
        observations, packed = [], []
        for message, person, mentions in heard:
            speaker = self._speaker(person)
            if mentions is None:
                speaker.moved = True
                continue
            seen = self._observe(message, person, mentions, speaker)
            row = layout.pack(
                person,
                mentions.addressed,
                self.habits.n_messages,
                *(mentions.named + _UNNAMED)[:N_NAMED],
                self._given_lag(message, features.window),
                thread_number(message.thread) or -thread_number(message.id),
                seen.clock if seen.timed else np.nan,
                *[cue(seen) for cue in history_cues],
            )
            seen.learn()
            self.ids.append(message.id)
            observations.append(seen)
            packed.append(row)
        del self.ids[: -features.window]

        records, unset = np.frombuffer(b"".join(packed), dtype), np.empty((len(packed), 0))
        columns = {name: records[name].copy() for name in dtype.names or ()}
        columns["cues"] = np.hstack([columns["cues"], _text_cues(observations, features)])
        words, rarity = rare_words.columns()
        return Described(
            MessageRows(**columns, words=words, rarity=rarity, vectors=unset, tokens=unset),
            texts,
            [seen.mentions.body for seen in observations],
            addressees,
        )

    def _observe(
        self, message: Message, person: int, mentions: Mentions, speaker: SpeakerHabits
    ) -> Observation:
        body, before = mentions.body[:2_000], self.clock.elapsed
        now = self.clock.advance(message.time)
        return Observation(
            message=message,
            person=person,
            mentions=mentions,
            body=body,
            first_word=mentions.words[0] if mentions.words else "",
            word_set=set(mentions.words),
            timed=message.time is not None,
            clock=now,
            gap=log1p(now - before),
            length=log1p(len(body.encode("utf-8", "replace"))),
            speaker=speaker,
            channel=self.habits,
        )

    def _speaker(self, person: int) -> SpeakerHabits:
        known = self.speakers.pop(person, None)
        habits = self.speakers[person] = known or SpeakerHabits()
        if len(self.speakers) > _MOST_SPEAKERS:
            del self.speakers[next(iter(self.speakers))]
        return habits

    def _given_lag(self, message: Message, window: int) -> int:
        if message.reply_source is None:
            return NO_CANDIDATE
        latest_first = self.ids[: -window - 1 : -1] if message.reply_to else []
        return latest_first.index(message.reply_to) + 1 if message.reply_to in latest_first else 0


def _text_cues(observations: list[Observation], features: FeatureConfig) -> Array:
    cues = [TEXT_CUES[name] for name in features.text_cues]
    values = [cue(seen) for cue in cues for seen in observations]
    packed = struct.pack(f"{len(values)}f", *values)
    return np.frombuffer(packed, np.float32).reshape(len(cues), len(observations)).T


def thread_number(thread: str | None) -> int:
    """Return a given thread's value in `MessageRows.given_thread`."""
    return 0 if thread is None else zlib.crc32(thread.encode("utf-8", "surrogatepass")) + 1


@cache
def _row_layout(n_cues: int) -> tuple[struct.Struct, np.dtype[Any]]:
    """Packing a row into bytes is several times quicker than having numpy convert a list."""
    columns: list[Any] = [
        ("person", np.int64),
        ("addressed", np.int64),
        ("position", np.int64),
        ("named", np.int64, (N_NAMED,)),
        ("given_lag", np.int64),
        ("given_thread", np.int64),
        ("clock", np.float64),
        ("cues", np.float32, (n_cues,)),
    ]
    return struct.Struct(f"={5 + N_NAMED}qd{n_cues}f"), np.dtype(columns)
