"""What `is_for` sees of a message and one person. "They" are that person, and "I" the speaker."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import log, log1p
from typing import NamedTuple

import numpy as np

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.mentions import RAW_TAG, Roster
from unbraid.chat.words import UNSPACED
from unbraid.features.table import Array
from unbraid.live.naming import Mention, Names, find_mentions, spoken_text
from unbraid.models.embedders import Embedder, load_embedder

#: How many earlier messages are looked at.
N_RECENT = 16

_MOST_PEOPLE = 24
_UNLIKELY = 0.02
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+")
_CALL = re.compile(r"\W{0,2}(\w{1,20}(?: [A-Z]\w{1,20})?)\s?([,:、،])")
_CLOSING_CALL = re.compile(r"[,、،]\s?(\w{1,20})\W{0,3}\Z")
_PAUSE = re.compile(r"\s?[,:、،;!?؟.。\n]|\s[-–—]\s")
_PAUSE_BEFORE = re.compile(r"[,:、،;!?؟.。\n]\s*\Z")


class Described(NamedTuple):
    """A row for each person that a message may be for.

    Attributes:
        cues: (people, len(CUES)).
        vectors: Sentence vectors of the text and of the words that `_phrases` picks, end to end.
        called: Whether the message opens or closes by tagging them, alone or among others.
    """

    people: list[str]
    cues: Array
    vectors: Array
    called: Array


@dataclass(slots=True)
class _Seen:
    """All that a cue may read.

    Attributes:
        text: The message's `spoken_text`.
        mention: The most pointed one of them, with the text `before` and `after` it.
        others: The mentions of anybody else.
        call: An opening word or two before a comma or a colon, if that is no known name.
        past: The recent spoken messages, latest first.
        theirs, mine: The places in `past` of their messages, and of mine.
    """

    message: Message
    text: str
    who: str
    mention: Mention | None
    before: str
    after: str
    others: list[Mention]
    call: re.Match[str] | None
    roster: Roster
    past: list[Message]
    theirs: list[int]
    mine: list[int]

    @property
    def linked(self) -> float:
        return self.message.addressees.get(self.who, 0.0)

    def for_me(self, place: int) -> float:
        return self.past[place].addressees.get(self.message.speaker_id or "", 0.0)

    def for_them(self, place: int) -> float:
        return self.past[place].addressees.get(self.who, 0.0)

    def age(self, place: int) -> float:
        clock = Clock()
        clock.advance(self.past[place].time)
        return log1p(clock.advance(self.message.time)) / 6

    def asks(self, place: int) -> bool:
        return _asks(self.past[place].text[-200:])


def _asks(text: str) -> bool:
    return "?" in text or "？" in text or "؟" in text


def _if_named(cue: Callable[[_Seen, Mention], float]) -> Callable[[_Seen], float]:
    return lambda s: cue(s, s.mention) if s.mention else 0.0


def _of_latest(places: str, cue: Callable[[_Seen, int], float]) -> Callable[[_Seen], float]:
    return lambda s: cue(s, found[0]) if (found := getattr(s, places)) else 0.0


CUES: dict[str, Callable[[_Seen], float]] = {
    # What the linker says of them, of everybody else, and of the parent.
    "linked": lambda s: s.linked * 2,
    "linked_odds": lambda s: log((s.linked + 0.003) / (1.003 - s.linked)) / 3,
    "linked_to_others": lambda s: sum(s.message.addressees.values()) - s.linked,
    "starts_thread": lambda s: s.message.reply_to is None,
    "given_reply": lambda s: s.message.reply_source == "given" and s.message.reply_to is not None,
    "parent_is_theirs": lambda s: any(s.past[n].id == s.message.reply_to for n in s.theirs),
    "parent_is_mine": lambda s: any(s.past[n].id == s.message.reply_to for n in s.mine),
    # How they are named: by a tag or by part of a name, where, and whether marks set it apart.
    "named": _if_named(lambda s, m: 1),
    "tagged": _if_named(lambda s, m: m.tagged),
    "first_name": _if_named(lambda s, m: not m.whole),
    "leads": _if_named(lambda s, m: m.leads),
    "second_word": _if_named(lambda s, m: len(_WORD.findall(s.before)) == 1),
    "closes": _if_named(lambda s, m: not _WORD.search(s.after)),
    "pause_before": _if_named(lambda s, m: m.leads or bool(_PAUSE_BEFORE.search(s.before))),
    "pause_after": _if_named(lambda s, m: bool(_PAUSE.match(s.after))),
    "calls": _if_named(lambda s, m: s.after[:1] in (",", ":", "、", "،")),
    "possessive": _if_named(lambda s, m: s.after[:1] in ("'", "’", "の")),
    "capital": _if_named(lambda s, m: not m.leads and s.text[m.start].isupper()),
    "words_before": _if_named(lambda s, m: log1p(len(_WORD.findall(s.before))) / 2),
    "words_after": _if_named(lambda s, m: log1p(len(_WORD.findall(s.after))) / 2),
    # How others are named, and whether it opens or closes by calling somebody who is not known.
    "other_named": lambda s: bool(s.others),
    "other_tagged": lambda s: any(m.tagged for m in s.others),
    "other_leads": lambda s: any(m.leads for m in s.others),
    "stranger_leads": lambda s: any(m.leads and m.speaker_id is None for m in s.others),
    "opens_with_call": lambda s: bool(s.call),
    "opens_with_colon": lambda s: bool(s.call and s.call[2] == ":"),
    "call_is_new_word": lambda s: bool(s.call and _is_new(s.call[1], s.roster)),
    "call_then_question": lambda s: bool(s.call) and _asks(s.text),
    "channel_age": lambda s: log1p(min(s.roster.heard, 100)) / 4,
    # The text's size, and whether it asks or commands.
    "length": lambda s: log1p(len(s.text.encode("utf-8", "replace"))) / 4,
    "asks": lambda s: _asks(s.text),
    "command": lambda s: s.text[:1] in ("!", "/"),
    # The silence before it, and how many others have spoken lately.
    "timed": lambda s: s.message.time is not None,
    "gap": lambda s: s.age(0) if s.past else 0,
    "crowd": lambda s: log1p(len({m.speaker_id for m in s.past[:8]} - {s.message.speaker_id})),
    # Their latest message: how far back it is, whether it asked, and whether it was for me.
    "they_spoke": lambda s: log1p(len(s.theirs)),
    "their_nearness": _of_latest("theirs", lambda s, n: 1 / (n + 1)),
    "their_age": _of_latest("theirs", _Seen.age),
    "latest_other": _of_latest("theirs", lambda s, n: s.mine[:n] == [*range(n)]),
    "they_asked": _of_latest("theirs", _Seen.asks),
    "they_answered_me": _of_latest("theirs", _Seen.for_me),
    "they_answered_others": _of_latest(
        "theirs", lambda s, n: sum(s.past[n].addressees.values()) - s.for_me(n)
    ),
    "they_ever_answered_me": lambda s: max(map(s.for_me, s.theirs), default=0),
    "they_spoke_since_me": _of_latest("theirs", lambda s, n: not s.mine or n < s.mine[0]),
    # My latest message, in the same way.
    "my_nearness": _of_latest("mine", lambda s, n: 1 / (n + 1)),
    "my_age": _of_latest("mine", _Seen.age),
    "i_answered_them": _of_latest("mine", _Seen.for_them),
    "i_ever_answered_them": lambda s: max(map(s.for_them, s.mine), default=0),
}


def describe(
    message: Message, recent: Sequence[Message], roster: Roster, speakers: Names
) -> Described | None:
    """Describe a linked message for each of `speakers`, and for all others that it may be for."""
    if message.kind == "system":
        return None
    text, me = spoken_text(message), message.speaker_id or ""
    known = _people_in_question(message, text, roster) | dict(speakers)
    known.pop(me, None)
    if not known:
        return None
    mentions = find_mentions(text, known)
    call = None if mentions and mentions[0].leads else _CALL.match(text)
    past = [each for each in reversed(recent[-N_RECENT:]) if each.kind != "system"]
    mine = [n for n, each in enumerate(past) if each.speaker_id == me]
    cues, phrases, called = [], list[str](), []
    for who in known:
        own = [each for each in mentions if each.speaker_id == who]
        best = max(own, key=lambda m: (m.tagged, m.leads, m.whole, m.end), default=None)
        before, after = (text[: best.start], text[best.end :]) if best else ("", "")
        others = [each for each in mentions if each.speaker_id not in (who, me)]
        theirs = [n for n, each in enumerate(past) if each.speaker_id == who]
        seen = _Seen(
            message, text, who, best, before, after, others, call, roster, past, theirs, mine
        )
        cues.append([cue(seen) for cue in CUES.values()])
        phrases += _phrases(seen)
        called.append(any(m.tagged and (m.leads or m.closes) for m in own))
    places = {phrase: place for place, phrase in enumerate(dict.fromkeys(phrases))}
    vectors = _embedder().embed(list(places))
    joined = vectors[[places[phrase] for phrase in phrases]].reshape(len(known), -1)
    return Described(list(known), np.array(cues, np.float32), joined, np.array(called))


def _people_in_question(message: Message, text: str, roster: Roster) -> dict[str, tuple[str, ...]]:
    """Return those whom the linker finds likely, and those whom the text names or tags."""
    likely = [who for who, chance in message.addressees.items() if chance >= _UNLIKELY]
    named = roster.find(text, roster.people.get(message.speaker_id or "", 0)).named
    speakers = filter(None, map(roster.speaker, named))
    people = [*RAW_TAG.findall(text), *(who for who, _ in speakers), *likely][:_MOST_PEOPLE]
    return {who: (roster.display_name(who),) for who in people}


def _phrases(seen: _Seen) -> list[str]:
    """The text; the words on each side of their name; and the words that may call a stranger.

    "The helper is" and "thanks helper" differ in just those words, in any language.
    """
    closing = None if seen.mention or seen.others else _CLOSING_CALL.search(seen.text[-30:])
    return [
        "" if seen.mention else seen.text,
        f"{seen.before} {seen.after}" if seen.mention else "",
        "".join(_WORD.findall(seen.before[-30:])[-1:]),
        "".join(_WORD.findall(seen.after[:30])[:1]),
        seen.call[1] if seen.call else closing[1] if closing else "",
    ]


def _is_new(word: str, roster: Roster) -> bool:
    """The message itself has been counted already."""
    return roster.word_counts.get(word.partition(" ")[0].lower(), 0) <= 1


@cache
def _embedder() -> Embedder:
    return load_embedder("multilingual")
