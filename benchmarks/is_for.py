"""Score `is_for`, live, beside the linker alone and the best simple rule.

python benchmarks/is_for.py data/modern [--models fast accurate] [--dev]

It scores the communities of `unseen` and the test scripts. Each stretch's busiest speaker stands
for the bot, and the platform's replies are hidden. The rule's time limit is chosen on dev data.
"""

import argparse
import math
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from workload import header, row

from unbraid import Message, Threader
from unbraid.chat.mentions import Roster
from unbraid.metrics import calibration_error, positive_f1
from unbraid.models.folder import SHIPPED

sys.path.append(str(Path(__file__).parents[1] / "recipes"))
from bot_chats import SCRIPTS, Chat, scripts, stretches

_LIMITS = (0, 30, 60, 120, 300, 600, 1_800, 3_600, 4 * 3_600, 86_400, math.inf)


def scored(chat: Chat, values: list[float]) -> list[float]:
    """Keep the values of the labelled messages that are not the bot's own."""
    rows = zip(chat.messages, chat.answers, values, strict=True)
    return [v for m, answer, v in rows if answer is not None and m.speaker_id not in chat.speakers]


def truth(chats: list[Chat]) -> np.ndarray:
    marks = (scored(c, [bool(c.speakers.keys() & (a or ())) for a in c.answers]) for c in chats)
    return np.concatenate([*marks]).astype(bool)


def waits(chat: Chat) -> Iterator[float]:
    """Yield 0 where the bot is named, and else the seconds since it was the latest other speaker.

    Where it was not, or the message addresses somebody else, yield NaN.
    """
    ((bot, name),), roster, earlier = chat.speakers.items(), Roster(), []
    person = roster.meet(Message(name, "", speaker_id=bot))
    for message in chat.messages:
        mentions = roster.hear(message.text, roster.meet(message))
        other = next((m for m in reversed(earlier) if m.speaker_id != message.speaker_id), None)
        if person in mentions.named:
            yield 0
        elif other and other.speaker_id == bot and not mentions.addressed:
            yield max((message.time - other.time).total_seconds(), 1)
        else:
            yield math.nan
        earlier += [message] * (message.kind == "message")


def rule(chats: list[Chat], limit: float) -> np.ndarray:
    return np.concatenate([scored(chat, list(waits(chat))) for chat in chats]) <= limit


def show(name: str, chances: np.ndarray, right: np.ndarray) -> None:
    said = chances >= 0.5
    scores = 100 * right[said].mean(), 100 * said[right].mean(), positive_f1(said, right)
    row(name, *(f"{score:.1f}" for score in (*scores, calibration_error(chances, right))))


def compare(title: str, chats: list[Chat], dev: list[Chat], models: list[str]) -> None:
    right = truth(chats)
    limit = max(_LIMITS, key=lambda limit: positive_f1(rule(dev, limit), truth(dev)))
    title += f": {len(right):,} messages, {right.sum():,} for the bot"
    header(title, "Precision", "Recall", "F1", "Calibration error")
    show("Named", rule(chats, 0), right)
    show(f"Named, or the latest other speaker within {limit:,} s", rule(chats, limit), right)
    for model in models:
        threader, alone, judged = Threader.from_pretrained(model), [], []
        for chat in chats:
            (bot,) = chat.speakers
            linked = list(map(threader.live(speakers=chat.speakers).push, chat.messages))
            alone += scored(chat, [message.addressees.get(bot, 0.0) for message in linked])
            judged += scored(chat, [message.is_for(bot) for message in linked])
        show(f"`{model}`, `addressees`", np.array(alone), right)
        show(f"`{model}`, `is_for`", np.array(judged), right)


def written(split: str) -> list[Chat]:
    paths = sorted((SCRIPTS / split).glob("*.txt"))
    return [chat for path in paths for chat in scripts(path, random.Random(0))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modern", type=Path)
    parser.add_argument("--models", nargs="+", default=SHIPPED)
    parser.add_argument("--dev", action="store_true", help="Score the dev data instead.")
    options = parser.parse_args()
    folder, split = ("links", "dev") if options.dev else ("unseen", "test")
    real = [[*stretches(options.modern / name / "dev.jsonl.gz")] for name in (folder, "links")]
    compare("Communities", *real, options.models)
    compare("Bot scripts", written(split), written("dev"), options.models)


if __name__ == "__main__":
    main()
