"""Chat in which it is known whom each message is for, to train and to measure `is_for`."""

import datetime as dt
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import unbraid
from unbraid import Message
from unbraid.chat.identity import without_links

SCRIPTS = Path(__file__).parents[1] / "labels" / "bots"

_BOT = "U9"
_STRANGERS = "dana Priya marco Yuki olga Tariq sven Wei noor Carlos femi Anja 田中 Саша".split()  # noqa: SIM905
_START = dt.datetime(2026, 1, 5, 9, tzinfo=dt.UTC)


@dataclass
class Chat:
    """One channel.

    Attributes:
        answers: For each message, the ids of those whom it is for; None if it has no label.
        speakers: The names of the bot, or of those who stand for it, by id.
    """

    messages: list[Message]
    answers: list[set[str] | None]
    speakers: dict[str, str]


def stretches(path: Path, *, n_bots: int = 1) -> Iterator[Chat]:
    """Yield each channel of chat with labelled links. Its busiest speakers stand for bots.

    A message is for its parent's speaker. Following on from oneself keeps the addressee.
    """
    for _, channel in groupby(unbraid.read(path), lambda message: message.channel):
        chat, earlier = Chat([], [], {}), {}
        for message in channel:
            answer = None
            if message.reply_source == "given" and message.kind == "message":
                speaker, inherited = earlier.get(message.reply_to, (None, None))
                answer = inherited if speaker == message.speaker_id else {speaker} - {None}
            earlier[message.id] = message.speaker_id, answer
            chat.messages.append(replace(without_links(message), meta={}))
            chat.answers.append(answer)
        spoken = Counter((m.speaker_id, m.speaker) for m in chat.messages if m.kind == "message")
        chat.speakers = dict(speaker for speaker, _ in spoken.most_common(n_bots))
        yield chat


def scripts(path: Path, rng: random.Random, *, varied: bool = False) -> Iterator[Chat]:
    """Yield each chat of a file under labels/bots, whose README has the format.

    Args:
        varied: Scatter the file's loose lines over them, and vary the pace and how the bot replies.
    """
    lines = path.read_text("utf-8").splitlines()
    loose = [line for line in lines if line[:2] in ("++", "--")]
    for block in "\n".join(line for line in lines if line not in loose).split("## ")[1:]:
        name, *script = block.strip().splitlines()
        if varied:
            script = _scattered(script, rng.sample(loose, min(len(loose), 7)), rng)
        yield _played(name, script, rng, varied=varied)


def _scattered(script: list[str], loose: list[str], rng: random.Random) -> list[str]:
    """Each goes to somebody of the script, often the very one whom the bot has just answered."""
    script = list(script)
    for line in loose:
        place = rng.randrange(len(script) + 1)
        spoken = [other[2:].partition(": ")[0] for other in script[:place] if other[0] in "+-"]
        speaker = rng.choice([*spoken[-2:], "zed"])
        # A bot answers what is for it, and what it says then matters little.
        answer = ["= " + rng.choice([s[2:] for s in script if s[0] == "="])] * (line[0] == "+")
        script[place:place] = [f"{line[0]} {speaker}: {line[3:]}", *answer]
    return script


def _played(name: str, script: list[str], rng: random.Random, *, varied: bool) -> Chat:
    chat, now, asked = Chat([], [], {_BOT: name}), _START, None
    pace = rng.choice([8, 20, 60]) if varied else 20
    timed, replies = (rng.random() < 0.75, rng.random() < 0.5) if varied else (True, True)
    for line in script:
        if line == "~":
            now += dt.timedelta(hours=rng.uniform(2, 20))
            continue
        now += dt.timedelta(seconds=2 if line[0] == "=" else pace * rng.uniform(0.3, 2))
        fields = {"id": str(len(chat.messages)), "time": now if timed else None}
        if line[0] == "=":
            parent = asked if replies else None
            message = Message(name, line[2:], speaker_id=_BOT, reply_to=parent, **fields)
            message.meta["bot"] = True
        else:
            speaker, _, text = line[2:].partition(": ")
            text = text.replace("{@bot}", rng.choice([f"<@{_BOT}>", f"@{name}"]))
            text = text.replace("{bot}", name).replace("{x}", rng.choice(_STRANGERS))
            message = Message(speaker, text, **fields)
        asked = message.id if line[0] == "+" else asked
        chat.messages.append(message)
        chat.answers.append({"+": {_BOT}, "-": set()}.get(line[0]))
    return chat
