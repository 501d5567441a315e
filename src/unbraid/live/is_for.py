"""Whether a live message is meant for a given person: the linker's probability, corrected.

A linker shares one unit of probability among possible parents, so it cannot say that a message is
for two people, or that it only talks about the person whom it names. Two logistic regressions
mend that, which `recipes/is_for.py` fits.

A tag is a mention that the platform acts on: `@ana`, or the raw `<@U9>` of Slack and Discord.
"""

import re
from functools import cache
from math import log, log1p
from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy.special import expit

from unbraid.chat import Message
from unbraid.chat.mentions import NOBODY, RAW_TAG, Names, Roster
from unbraid.chat.words import UNSPACED
from unbraid.features.table import Array
from unbraid.models.multilingual import StaticVectors
from unbraid.threader.resolver import rounded

WEIGHTS = Path(__file__).with_name("is_for.npz")
#: The text opens or closes by tagging the person, which leaves no doubt. Or it names them, and the
#: wording decides. Or it does not, or the platform says that it answers them, and the link decides.
TAGGED, NAMED, UNNAMED = "tagged", "named", "unnamed"

_START, _END = 2_000, 200
_UNLIKELY = 0.02
# A name in code, in an address or in a quotation calls nobody.
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|https?://\S+|(?<=[a-zA-Z\d_./])@\S+", re.DOTALL)
_QUOTATION = re.compile(r"^>>> .*|^(?:> |&gt;)[^\n]*", re.DOTALL | re.MULTILINE)
_TELEGRAM_COMMAND = re.compile(r"\A(/\w+)(@\w+)")
# Tags, emoji and marks, but for quotation marks, may stand between a name and the text's edge.
_NO_WORDS = re.compile(r"""(?:@[\w.-]+|<a?:\w+:\d+>|:[a-z_+\d-]+:|[^\w§"'“”‘’«»„「」『』])*+""")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+")
_COMMAS = frozenset(",:、،")
_PAUSE = re.compile(r"[,:、،;!?؟.。\n]|\s[-–—]\s")
# A word that a comma sets apart at either end, as a stranger's name would be.
_CALL = re.compile(r"\A\W{0,2}(\w{1,20})\s?[,:、،]|[,、،]\s?(\w{1,20})\W{0,3}\Z")


def judge(message: Message, roster: Roster, speakers: Names) -> dict[str, float]:
    """Return the probability for each of `speakers`, and for all others that it may be for."""
    chances = dict.fromkeys(speakers, 0.0)
    for who, (case, inputs) in describe(message, roster, speakers).items():
        chances[who] = 1.0 if case == TAGGED else rounded(float(expit(inputs @ _weights()[case])))
    return chances


def describe(message: Message, roster: Roster, speakers: Names) -> dict[str, tuple[str, Array]]:
    """Return the case, and its inputs, of each person whom a linked message may be for."""
    if message.kind == "system":
        return {}
    text = _spoken(message.text)
    people = _people_in_question(message, RAW_TAG.findall(text), roster, speakers)
    found, text = people.find(text, NOBODY), people.spell_out_tags(text)[0]
    for _, start, end in found.places:  # Starred out, one name is no word beside another.
        start += text[start] == "@"
        text = text[:start] + "*" * (end - start) + text[end:]
    described, turning, is_given = {}, _turning_away(text), message.reply_source == "given"
    for who, person in people.people.items():
        own = [(text[a] == "@", text[:a], text[b:]) for p, a, b in found.places if p == person]
        # The linker passes over a stranger's tag, but one that opens the text says whom it is for.
        is_for_other = text[:1] == "@" and person not in found.named and not is_given
        linked = 0.0 if is_for_other else message.addressees.get(who, 0.0)
        if any(tagged and any(map(_NO_WORDS.fullmatch, sides)) for tagged, *sides in own):
            described[who] = TAGGED, np.empty(0)
        elif own and not (is_given and linked >= 0.5):
            described[who] = NAMED, _naming(*max(own))
        else:
            described[who] = UNNAMED, np.append(log((linked + 0.003) / (1.003 - linked)), turning)
    described.pop(message.speaker_id or "", None)
    return described


def _spoken(text: str) -> str:
    """Return the text's start and end, with no quoted line, and `§` for code or an address."""
    text = _TELEGRAM_COMMAND.sub(r"\2 \1", normalize("NFKC", text))
    text = _QUOTATION.sub("", _CODE.sub("§", text)).strip()
    return text if len(text) <= _START + _END else f"{text[:_START]} § {text[-_END:]}"


def _people_in_question(
    message: Message, tagged: list[str], roster: Roster, speakers: Names
) -> Roster:
    """Return the likely, the named and the tagged, and `speakers`, who keep any shared name."""
    likely = [who for who, chance in message.addressees.items() if chance >= _UNLIKELY]
    named = filter(None, map(roster.speaker, roster.find(message.text, NOBODY).named))
    people = Roster()
    for who in dict.fromkeys([*likely, *dict(named), *tagged]):
        people.introduce(who, [normalize("NFKC", roster.display_name(who))])
    for who, names in speakers.items():
        people.introduce(who, [normalize("NFKC", name) for name in (*names, who)])
    return people


def _turning_away(text: str) -> Array:
    """Describe whether the text turns to somebody else."""
    call = _CALL.search(text)
    cues = [1, "@" in text, bool(call), bool(call) and "?" in text]
    return np.append(cues, _embed(call[1] or call[2] if call else ""))


def _naming(tagged: bool, before: str, after: str) -> Array:
    """Describe where the name stands, and whether marks set it apart."""
    words_before, words_after = _WORD.findall(before), _WORD.findall(after)
    pause_before = not words_before or bool(_PAUSE.match(before.rstrip(" ")[-1]))
    pause_after = bool(_PAUSE.match(after))
    cues = [1, tagged, not words_before, len(words_before) == 1, log1p(len(words_before)) / 2]
    cues += [not words_after, pause_before, pause_after, after[:1] in _COMMAS, "?" in after]
    cues += [pause_before and (pause_after or not words_after)]
    # "The helper is" and "thanks helper" differ in the words beside the name, in any language.
    phrases = "".join(words_before[-1:]), "".join(words_after[:1]), f"{before} {after}"
    return np.concatenate([cues, *map(_embed, phrases)])


def _embed(phrase: str) -> Array:
    return _embedder().embed([phrase])[0] if phrase else np.zeros(StaticVectors.width)


_embedder = cache(StaticVectors)
_weights = cache(lambda: dict(np.load(WEIGHTS)))
