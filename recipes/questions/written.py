"""Short threads of model-written messages, for the turns and languages that the labels lack."""

import datetime as dt
import random
import tomllib
from collections.abc import Iterator

from stretches import LABELS, Stretch

from unbraid import Message

#: What may follow a question: lists of `written.toml`, or its own answer.
SEQUELS = [
    (),
    ("waits",),
    ("echoes",),
    ("echoes",),
    ("automatic",),
    ("solves",),
    ("echoes", "solves"),
    ("answer",),
    ("answer", "thanks"),
    ("answer", "solves"),
    ("answer", "solves"),
    ("answer", "waits"),
    ("echoes", "answer"),
]
BY_ASKER = ("waits", "solves", "thanks")
THREADS_PER_QUESTION = 4

Turns = list[tuple[str, str]]


def written(first_channel: int) -> list[Stretch]:
    """Return a stretch for each thread. Their channels are numbered from the one given."""
    rng, found = random.Random(0), []
    for language, pool in tomllib.loads((LABELS / "written.toml").read_text("utf-8")).items():
        for turns in _threads(pool, rng):
            found.append(_stretch(turns, language, str(first_channel + len(found)), rng))
    return found


def _threads(pool: dict[str, list], rng: random.Random) -> Iterator[Turns]:
    """Yield the kind and the text of each thread's messages."""
    for question, answer in pool["asks"]:
        texts = pool | {"answer": [answer]}
        for n, sequel in enumerate(rng.sample(SEQUELS, THREADS_PER_QUESTION)):
            asked = question.strip("¿?？؟ ") if n % 2 else question
            yield [("asks", asked), *((kind, rng.choice(texts[kind])) for kind in sequel)]
    for text in pool["tells"]:
        yield [("tells", text)]
        yield [("tells", text), ("tells", rng.choice(pool["tells"]))]


def _stretch(turns: Turns, language: str, channel: str, rng: random.Random) -> Stretch:
    messages, time = [], dt.datetime(2026, 1, 1)
    for at, (kind, text) in enumerate(turns):
        time += dt.timedelta(seconds=round(10 ** rng.uniform(1, 3.5)))
        speaker = f"person{0 if kind in BY_ASKER else at}"
        messages.append(Message(speaker, text, channel=channel, id=str(at), time=time))
    places = {kind: str(at) for at, (kind, _) in enumerate(turns)}
    if "answer" in places:
        outcome = "answered", places["answer"]
    else:
        outcome = "self-resolved" if "solves" in places else "unanswered", places.get("solves")
    asked, labelled = {"0": outcome} if "asks" in places else {}, {m.id for m in messages}
    return Stretch(f"written_{language}", "written", channel, messages, labelled, asked)
