"""Made-up chat with a known reply graph, and a recipe that trains on it in seconds."""

import datetime as dt
import json
import random

from unbraid import Message

NAMES = ["ana", "bo", "cyrus", "dee", "eli", "fay", "gus", "hana"]
TOPICS = ["kernel", "printer", "wifi", "backup", "monitor", "docker", "audio", "fonts", "grub"]
FILLER = ["try", "again", "still", "broken", "works", "which", "version", "restart", "maybe"]


def braided(length, *, seed=0, channel="room"):
    """Three conversations at a time, each between two people about one word. All links given."""
    rng = random.Random(seed)
    running, messages = [], []
    for position in range(length):
        if len(running) < 3:
            running.append({"people": rng.sample(NAMES, 2), "topic": rng.choice(TOPICS)})
        talk = rng.choice(running)
        talk["people"].reverse()
        speaker, listener = talk["people"]
        words = " ".join([*rng.sample(FILLER, 2), talk["topic"]])
        if "last" not in talk:
            words = f"hi, can anyone help with {talk['topic']}?"
        elif rng.random() < 0.5:
            words = f"{listener}: {words}"
        messages.append(
            Message(
                speaker,
                words,
                channel=channel,
                id=f"m{position}",
                time=dt.datetime(2026, 1, 1) + dt.timedelta(seconds=20 * position),
                reply_to=talk.get("last"),
                reply_source="given",
            )
        )
        talk["last"] = f"m{position}"
        if rng.random() < 0.15:
            running.remove(talk)
    return messages


def save(messages, path):
    path.write_text("".join(json.dumps(m.to_record()) + "\n" for m in messages), "utf-8")
    return path


def links(messages):
    return [(m.channel, m.id, m.reply_to, m.thread, m.addressee_id) for m in messages]


def tiny_recipe(data, **changes):
    from unbraid.models.config import PassConfig
    from unbraid.tasks.links import DataSource, LinksRecipe, Stage

    def stage(layers):
        shape = PassConfig(width=8, vector_rank=4, layers=layers, heads=2, span=8, pair_width=16)
        return Stage(model=shape, steps=40, checkpoint_every=15, learning_rate=0.01, windows=2)

    settings = {"backbone": "hashed", "draft": stage(1), "refine": stage(2), **changes}
    return LinksRecipe(data=(DataSource(source=f"chat:{data}"),), **settings)


def planted(dialogues, seed=0):
    """Each reply repeats a word of its parent's, and the parent is any earlier message."""
    rng = random.Random(seed)
    for dialogue in range(dialogues):
        words = [[f"w{number}" for number in rng.sample(range(9_999), 6)] for _ in range(6)]
        for turn in range(6):
            parent = rng.randrange(turn) if turn else None
            text = " ".join(words[turn] + ([words[parent][turn]] if turn else []))
            yield Message(f"s{turn}", text, channel=f"d{dialogue}", id=turn, reply_to=parent)
